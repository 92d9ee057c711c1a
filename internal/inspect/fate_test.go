package inspect

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/replay"
)

// textsOf returns what a model reads of a message's pieces.
func textsOf(m *message.Message, without ...message.Kind) (texts []string) {
	for _, p := range m.Pieces() {
		if !slices.Contains(without, p.Kind) && p.Text != "" {
			texts = append(texts, p.Text)
		}
	}
	return texts
}

// A claims holds what is left of each message of a printed view, as the fates claim their texts.
type claims []string

func claimsOf(line []byte) (c claims) {
	printed := decode[struct {
		Messages []jsontext.Value `json:"messages"`
	}](line)
	for _, raw := range printed.Messages {
		c = append(c, strings.Join(textsOf(messagetest.Parse(string(raw))), "\n"))
	}
	return c
}

// take removes texts from a message, and reports whether it had them all.
func (c claims) take(position int, texts []string) bool {
	rest := c[position]
	for _, text := range texts {
		before, after, found := strings.Cut(rest, text)
		if !found {
			return false
		}
		rest = before + after
	}
	c[position] = rest
	return true
}

// TestFatesAreThoseOfThePrintedViews has each fate claim its text from the line that "replay --views"
// prints. A message that is said to be in view must be there, and nothing else but the record may be.
func TestFatesAreThoseOfThePrintedViews(t *testing.T) {
	for _, f := range formats {
		t.Run(f.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, engine.Config{Settings: fold.Settings{Pins: []string{"KEEP"}}})
			history := generate(f, messagetest.Options{Messages: 140, GiantTokens: 2500, Aborts: true})
			pin := 20 + slices.IndexFunc(history[20:], func(m *message.Message) bool { return m.Role == message.User && !m.Has(message.Result) })
			history[pin] = messagetest.User(f, "KEEP the ledger in cents.")
			// In a long turn the user's request is folded, and kept beside the record.
			history = append(history, messagetest.Assistant(f, "Ready."), messagetest.User(f, "Now read every file."))
			for i := range 30 {
				call := messagetest.Call{ID: fmt.Sprint("long_", i), Name: "read", Arguments: map[string]string{"path": fmt.Sprint(i)}}
				history = append(history, messagetest.Reply{Calls: []messagetest.Call{call}}.Messages(f)...)
				history = append(history, messagetest.Results(f, messagetest.Result{ID: call.ID, Tool: call.Name, Text: strings.Repeat(fmt.Sprint("Line of ", i, ". "), 40)})...)
			}
			_, _, views := r.replay(engine.Request{Format: f, Messages: history, Budget: 4000})
			r.openLatest()

			seen := map[string]bool{}
			for step, at := range replay.Points(history) {
				v := r.view(step)
				if err := r.checkFates(v, history[:at], claimsOf(replay.AppendView(nil, at, views[step]))); err != nil {
					t.Fatalf("step %d: %v", step, err)
				}
				for _, fate := range v.Fates {
					seen[string(fate.Change)], seen[string(fate.Place)] = true, true
				}
			}
			for _, kind := range []string{"whole", "clipped", "folded", "head", "tail", "pin", "request"} {
				if !seen[kind] {
					t.Errorf("no message was %s", kind)
				}
			}
		})
	}
}

func (r *rig) checkFates(v view, history []*message.Message, left claims) error {
	var recordTexts []string
	if !v.Cut.IsZero() {
		cut := must(engine.DecodeCut(must(r.Store().Cut(r.t.Context(), v.Cut))))
		recordTexts = []string{cut.Intro, cut.Outro}
		for _, n := range cut.Nodes {
			recordTexts = append(recordTexts, n.Text)
		}
	}
	at := slices.IndexFunc(left, func(text string) bool { return len(recordTexts) > 0 && strings.Contains(text, recordTexts[1]) })
	if len(recordTexts) > 0 && (at < 0 || !left.take(at, recordTexts)) {
		return fmt.Errorf("the view lacks the record of %s", v.Cut)
	}
	next := 0
	for _, f := range v.Fates {
		if f.From != next {
			return fmt.Errorf("%+v does not begin at %d", f, next)
		}
		for ; next < f.To; next++ {
			if !isTrue(f, next, history[next], v, left) {
				return fmt.Errorf("message %d is not %+v: %.300s", next, f, history[next].Raw)
			}
		}
	}
	if next != len(history) {
		return fmt.Errorf("the fates end at %d of %d", next, len(history))
	}
	if unclaimed := strings.TrimSpace(strings.Join(left, "")); unclaimed != "" {
		return fmt.Errorf("no fate tells of %.300q", unclaimed)
	}
	return nil
}

func isTrue(f fate, index int, original *message.Message, v view, left claims) bool {
	position := f.Position + index - f.From
	switch f.Change {
	case fold.Whole:
		return left.take(position, textsOf(original))
	case fold.Stripped:
		return original.Has(message.Thinking) && left.take(position, textsOf(original, message.ThinkingPiece))
	case fold.WordsOnly:
		return original.Has(message.Result) && left.take(position, textsOf(messagetest.Parse(v.Others[f.Other].Raw)))
	case fold.Clipped:
		sent := textsOf(messagetest.Parse(v.Others[f.Other].Raw))
		return !slices.Equal(sent, textsOf(original)) && left.take(position, sent)
	case folded:
		return f.Node.From <= index && index < f.Node.From+f.Node.Length
	}
	return f.Change == fold.Dropped
}
