package produce

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/token"
)

// noteDeadlines is how many times Config.Deadline a note has. It is many times as long as a summary, and its model may think first.
const noteDeadlines = 5

// A Repeater is a Summarizer that can also write in context: it repeats a
// request that was answered, with an instruction at its end.
type Repeater interface {
	// Repeats reports whether requests like this one can be repeated.
	Repeats() bool
	// Repeat returns a Summarizer that takes the Text of a Request as that
	// instruction. It is called only while the request is being folded.
	Repeat(Shown) Summarizer
}

// Shown is a view that a model was given.
type Shown struct {
	Messages []*message.Message
	// Tools, unless nil, defines those that pleat added.
	Tools *message.Message
	// StableMessage and StableBlock are the place of pleat's cache breakpoint.
	StableMessage, StableBlock int
	// Earlier is set if it is the view of the request before this one.
	Earlier bool
}

// A Note asks for the summaries of several stored nodes in one call. The flight and the lease are Node's.
type Note struct {
	// Merge may be zero.
	Node, Merge, State ident.ID
	Request            record.NoteRequest
}

// DemandNote asks a Summarizer from [Repeater.Repeat] for a note. It does no I/O
// and never blocks. A call that demands the note's Node joins its flight.
func (p *Producer) DemandNote(n Note, writer Summarizer) {
	p.step(func(m *machine) {
		c := &call{summarizer: writer, note: &n}
		m.demand(c, []ident.ID{n.Node}, n.Request.TotalTokens())
		m.closeCall(c)
	})
}

// InFlight reports whether this Producer is working on a node, or has it queued.
func (p *Producer) InFlight(node ident.ID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.m.flights[node] != nil
}

func (m *machine) timeFor(f *flight) time.Duration {
	if f.note != nil {
		return noteDeadlines * m.config.Deadline
	}
	return m.config.Deadline
}

func (n *Note) source() source {
	prompt := n.Request.Prompt()
	return source{Request: Request{Text: prompt, MaxTokens: n.Request.TotalTokens()}, tokens: token.Count(prompt), note: n}
}

// A byproduct is the summary of another node, which came with a flight's own.
type byproduct struct {
	node    ident.ID
	summary string
}

// judge reads a note. It is rejected only for its main part, since the others can be done without.
func (n *Note) judge(text string) reply {
	note := record.ReadNote(text)
	r := reply{summary: trimPart(note.Notes, n.Request.Tokens), tokens: token.Count(text)}
	if r.err = flawErrors[record.JudgeNote(note.Notes)]; r.err != nil {
		r.rejected = true
		return r
	}
	add := func(node ident.ID, text string, tokens int) {
		if !node.IsZero() && record.JudgeNote(text) == record.Sound {
			r.byproducts = append(r.byproducts, byproduct{node, trimPart(text, tokens)})
		}
	}
	add(n.Merge, note.Merged, n.Request.MergeTokens)
	add(n.State, note.State, n.Request.StateTokens)
	return r
}

// trimPart lets a part run a little over, since its end is the newest of it.
func trimPart(text string, tokens int) string { return record.Trim(text, tokens+tokens/5) }

// publishAll stores a flight's summary last, so that whoever finds it finds its byproducts too.
func publishAll(ctx context.Context, s store.Store, j job, now time.Time) error {
	for _, b := range j.byproducts {
		_, fence, err := s.Claim(ctx, b.node, now, now.Add(LeaseGrace))
		if err == nil && fence != 0 {
			err = s.Publish(ctx, b.node, fence, b.summary, now)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("%s: %w", b.node, err)
		}
	}
	return s.Publish(ctx, j.node, j.fence, j.summary, now)
}
