package summarize

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/record"
)

const (
	// After maxNoteFaults replies in a row that were no note, a model gets excerpts for noteRest.
	maxNoteFaults = 4
	noteRest      = time.Hour
	// wholeView is more tokens than any view has.
	wholeView = 1 << 26
)

// Repeats implements [produce.Repeater].
func (s *summarizer) Repeats() bool {
	if s.client.config.Model != SameModel || time.Now().Before(s.learned().excerptsUntil) {
		return false
	}
	return s.to.Rehearsed || s.to.Repeatable != nil && s.to.Repeatable()
}

// Repeat implements [produce.Repeater].
func (s *summarizer) Repeat(shown produce.Shown) produce.Summarizer {
	w := &noteWriter{summarizer: *s}
	if s.to.Rehearsed {
		w.view = shown.Messages
	} else {
		w.body = s.to.Body(shown)
	}
	return w
}

// A noteWriter adds an instruction to the body of a request that was answered.
// In a rehearsal there was none, and the URL may speak another API, so it sends the view as a transcript.
type noteWriter struct {
	summarizer summarizer
	body       []byte
	view       []*message.Message
}

// Billing implements [produce.Biller].
func (w *noteWriter) Billing(report func(produce.Bill)) produce.Summarizer {
	billed := *w
	billed.summarizer.bill = report
	return &billed
}

func (w *noteWriter) Summarize(ctx context.Context, r produce.Request) (string, error) {
	s := &w.summarizer
	instruction := r.Text + record.Focus(s.client.config.Focus)
	text, err := s.complete(ctx, r.MaxTokens, func(outputCap int, l lessons) (request, error) {
		if w.body == nil {
			return s.prompt(l, "", record.AfterView(record.Transcript(w.view, wholeView), instruction), outputCap), nil
		}
		return w.repeat(instruction, outputCap)
	})
	refusal, refused := errors.AsType[*upstreamError](err)
	s.learn(func(l *lessons) {
		switch {
		case err == nil:
			l.noteFaults = 0
		case errors.Is(err, produce.ErrCalled) || errors.Is(err, produce.ErrCutOff) || refused && refusal.invalid:
			l.noteFaults++
		}
		if l.noteFaults == maxNoteFaults {
			l.noteFaults, l.excerptsUntil = 0, time.Now().Add(noteRest)
		}
	})
	return text, err
}

// repeat changes nothing that a cache is keyed by. The cache marks stay, since the instruction is never read again.
func (w *noteWriter) repeat(instruction string, outputCap int) (request, error) {
	to := w.summarizer.to
	d, err := dialect.NewReader(2*len(w.body)).Request(to.Route.Format, w.body)
	if err != nil {
		return request{}, err
	}
	settings := dialect.ReadRequest(to.Route, d)
	body := d.Render(withUserText(to.Route.Format, d.Messages, instruction))
	if needed := outputCap + settings.MinOutputCap; settings.OutputCap < needed {
		body = settings.WithOutputCap(body, needed)
	}
	return request{url: w.summarizer.callersURL, body: body, stream: settings.Stream}, nil
}

// withUserText joins the text to a last message of the user's where roles may have to alternate.
// It is a block of its own there, since a cache that ends with that message misses once its text has grown.
func withUserText(format message.Format, view []*message.Message, text string) []*message.Message {
	last := len(view) - 1
	if view[last].Role != message.User || view[last].Has(message.Named) || format.Placement().ItemReplies {
		return append(slices.Clip(view), message.UserText(format, text))
	}
	return append(view[:last:last], message.Join(format, view[last], message.UserBlocks(format, text)))
}
