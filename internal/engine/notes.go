package engine

import (
	"slices"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/line"
	"github.com/pleat/pleat/internal/message"
)

// Notes is what a conversation has shown of the notes that its client adds to a
// request and does not keep. That a message was one shows only in the next request.
type Notes struct {
	Seen bool `json:"seen,omitzero"`
	// Last counts the messages that were notes in the last request to get a reply.
	Last int `json:"last,omitzero"`
	// Mark is that of the latest such message.
	Mark ident.ID `json:"mark,omitzero"`
}

// notesOf returns what the steps at one history know. Notes are the client's, whatever the model.
func notesOf(steps []*Step) Notes {
	for _, step := range slices.Backward(steps) {
		if step.Notes.Seen {
			return step.Notes
		}
	}
	return Notes{}
}

func (n Notes) after(c *line.Change) Notes {
	n.Seen = n.Seen || c.Noted
	switch {
	case c.Notes > 0:
		n.Last, n.Mark = c.Notes, c.Mark
	case c.Answered:
		n.Last = 0
	}
	return n
}

// expected counts the messages at a history's end that are likely to be notes.
func (n Notes) expected(messages []*message.Message) (notes int) {
	open := messages[line.OpenEnd(messages):]
	for ; notes < len(open)-1; notes++ {
		m := open[len(open)-1-notes]
		if !line.CanBeNote(m) || notes >= n.Last && line.Mark(m) != n.Mark {
			break
		}
	}
	return notes
}

// maxNoteShare is the most of the room that notes may take and be kept from the planner, as a divisor.
const maxNoteShare = 4

// withoutNotes returns the input for a refold that leaves room for the request's
// notes and does not see them. It would take one for the user's latest request,
// and for the newest round.
func (s *situation) withoutNotes(in *fold.Input, l fold.Layout) *fold.Input {
	if !s.past.notes.Seen {
		return in
	}
	h := *in.History
	kept := len(h.Messages) - s.past.notes.expected(h.Messages)
	tokens := message.Tokens(h.Messages[kept:])
	h.Messages = slices.Clip(h.Messages[:kept])
	if l.Cut != nil && h.Len() < max(l.Cut.Length, l.TailStart()+1) || tokens > (in.Budget-in.Fixed)/maxNoteShare {
		return in
	}
	bare := *in
	bare.History = &h
	bare.Fixed += tokens
	bare.Seen = min(in.Seen, h.Len())
	return &bare
}
