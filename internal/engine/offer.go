package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
)

const (
	// Room is kept for the results of pleat's tools, since no refold comes within
	// a reply: one part in resultsShare of the view's, within these bounds.
	resultsShare                       = 8
	minResultsTokens, maxResultsTokens = 800, 6000
	// The tools and that room are offered only if they take at most one part in offerShare.
	offerShare = 2
	// Passages may take one part in passagesShare of the budget.
	passagesShare = 16
	// An aside outlasts a refold only if it takes at most one part in asideShare.
	asideShare = 4
)

// Recall says how a request's model can get folded text back. The zero value leaves that to the caller.
type Recall struct {
	// Without is what the record says where pleat's tools are not offered.
	Without record.Recall
	// Tools, unless nil, defines the tools that may be offered. They join at a refold, and then stay.
	Tools *message.Message
	// OnlyKeep lets the tools stay, but not join.
	OnlyKeep bool
	// Passages, unless nil, finds what the folded messages say on a question, or returns "".
	// It serves where the tools are not offered.
	Passages func(context.Context, Question) string
}

// A Question asks for passages.
type Question struct {
	Text    string
	History ident.ID
	// Folded numbers messages as the record does.
	Folded fold.Span
	Tokens int
}

// reserved returns what pleat's tools take of a budget, with the room kept for results or passages.
func (s *situation) reserved(budget int, tools *message.Message, folded bool) int {
	switch {
	case tools != nil:
		room := budget - message.Tokens(s.Preamble, s.lead)
		return tools.Tokens() + min(max(room/resultsShare, minResultsTokens), maxResultsTokens)
	case folded && s.Recall.Passages != nil:
		return budget / passagesShare
	}
	return 0
}

// toolsAtRefold returns the tools that a new cut comes with, or nil.
func (s *situation) toolsAtRefold(budget int) *message.Message {
	tools := s.Recall.Tools
	if tools == nil || s.Recall.OnlyKeep && s.past.layout.Tools == nil ||
		s.reserved(budget, tools, true) > (budget-message.Tokens(s.Preamble, s.lead))/offerShare {
		return nil
	}
	return tools
}

// withTools returns a layout with other tools, and without what was bound to the last ones.
func (s *situation) withTools(l fold.Layout, tools *message.Message) fold.Layout {
	if l.Tools == tools || l.Tools != nil && tools != nil && l.Tools.ID == tools.ID {
		return l
	}
	if !s.KeepThinking {
		l = l.Strip(s.history, 0)
	}
	if tools == nil {
		l = l.WithoutAsides(func(a *fold.Aside) bool { return a.Replaces > 0 })
		l.Clips = maps.Clone(l.Clips)
		maps.DeleteFunc(l.Clips, func(_ int, c *fold.Clip) bool { return namesTools(c) }) // the refold words them anew
	}
	l.Tools = tools
	return l
}

func namesTools(c *fold.Clip) bool {
	for _, text := range c.Texts {
		if strings.Contains(text, record.ExpandTool) || strings.Contains(text, record.SearchTool) {
			return true
		}
	}
	return false
}

// changesTools reports whether a layout that fits needs a refold all the same:
// its record promises tools that the request cannot have, or a first clip needs them.
func (s *situation) changesTools(l fold.Layout, budget int) bool {
	last := s.past.layout
	return last.Tools != nil && s.Recall.Tools == nil || last.Raw() && len(l.Clips) > 0 && s.toolsAtRefold(budget) != nil
}

// wording returns what a record says of recall beside those tools.
func (s *situation) wording(tools *message.Message) record.Recall {
	if tools != nil {
		return record.RecallOffered
	}
	return s.Recall.Without
}

// atRefold returns the input and the layout that a refold starts from, with or without room for recall.
func (s *situation) atRefold(last *fold.Input, l fold.Layout, recall bool) (*fold.Input, fold.Layout) {
	in := *last
	in.Fixed = message.Tokens(s.Preamble, s.lead)
	var tools *message.Message
	if recall {
		tools = s.toolsAtRefold(in.Budget)
		in.Fixed += s.reserved(in.Budget, tools, true)
	}
	in.Recall = s.wording(tools)
	l = s.withTools(l, tools)
	// An aside cannot be clipped.
	unfit := func(a *fold.Aside) bool { return !recall || message.Tokens(a.Messages) > in.Budget/asideShare }
	if slices.ContainsFunc(l.Asides, unfit) && !s.KeepThinking {
		l = l.Strip(s.history, 0)
	}
	return &in, l.WithoutAsides(unfit)
}

// withPassages returns a layout with what the folded messages say on the user's new message, if anything.
func (s *situation) withPassages(ctx context.Context, fx effects, l fold.Layout, budget int) (fold.Layout, error) {
	if l.Cut == nil || l.Tools != nil || s.Recall.Passages == nil || s.Mode != Live {
		return l, nil
	}
	at, text := s.question(l)
	if text == "" {
		return l, nil
	}
	scope := s.past.base.id
	if s.past.base.length < l.TailStart() {
		if err := fx.writer.commit(ctx, fx.writer.batch(nil)); err != nil {
			return l, err
		}
		scope = s.id()
	}
	const joinTokens = 16 // what framing adds
	spare := budget - message.Tokens(s.Preamble, s.lead) - l.Render(s.history).Tokens - joinTokens
	passages := s.Recall.Passages(ctx, Question{
		Text: text, History: scope, Tokens: min(budget/passagesShare, spare),
		Folded: fold.Span{From: len(s.lead) + l.Cut.Folded.From, To: len(s.lead) + l.Cut.Folded.To},
	})
	if passages == "" {
		return l, nil
	}
	return l.With(fold.NewAside(at, 0, []*message.Message{message.UserText(s.history.Format, passages)})), nil
}

// question returns what the user has typed since the last reply, if no view has shown it yet, and where it begins.
func (s *situation) question(l fold.Layout) (at int, text string) {
	h := s.history
	var texts []string
	end := h.Len() - s.past.notes.expected(h.Messages)
	for i := end - 1; i >= max(s.past.replyAt, l.TailStart(), 1) && h.At(i).Role != message.Assistant; i-- {
		m := h.At(i)
		if !message.Typed(h.At(i-1), m) || m.Has(message.Result) || l.Clips[i] != nil {
			continue
		}
		at = i
		for _, p := range slices.Backward(m.Pieces()) {
			if p.Kind == message.TextPiece {
				texts = append(texts, p.Text)
			}
		}
	}
	slices.Reverse(texts)
	return at, strings.Join(texts, "\n")
}
