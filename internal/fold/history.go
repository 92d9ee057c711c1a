package fold

import (
	"slices"

	"github.com/pleat/pleat/internal/message"
)

// A History is as much of a conversation as its next view can need.
type History struct {
	Format message.Format
	// Lead counts the leading system messages, so that a view can number messages as a person would.
	Lead int
	// Messages holds the history from Offset on. Offset is at most the Resume of the cut in force.
	Offset   int
	Messages []*message.Message
	// Earlier holds the messages before Offset that the cut in force keeps in view.
	Earlier map[int]*message.Message
}

// Len returns the length of the whole history.
func (h *History) Len() int { return h.Offset + len(h.Messages) }

// At returns a message, or nil if the history does not hold that one.
func (h *History) At(i int) *message.Message {
	if i < h.Offset {
		return h.Earlier[i]
	}
	return h.Messages[i-h.Offset]
}

func (h *History) slice(s Span) []*message.Message {
	return h.Messages[s.From-h.Offset : s.To-h.Offset]
}

func (h *History) from(i int) []*message.Message { return h.Messages[i-h.Offset:] }

// Trim lets go of the messages that no view under cut will need.
func (h *History) Trim(cut *Cut) {
	if cut == nil || cut.Resume() <= h.Offset {
		return
	}
	earlier := map[int]*message.Message{}
	for _, i := range cut.Kept() {
		earlier[i] = h.At(i)
	}
	h.Messages = slices.Clone(h.from(cut.Resume()))
	h.Offset = cut.Resume()
	h.Earlier = earlier
}

// Serves reports whether the history holds all that views under cut need. The cut may be nil.
func (h *History) Serves(cut *Cut) bool {
	if cut == nil {
		return h.Offset == 0
	}
	return cut.Resume() >= h.Offset && !slices.ContainsFunc(cut.Kept(), func(i int) bool { return h.At(i) == nil })
}

// A Span is the messages from From up to, but not including, To.
type Span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

func (s Span) holds(i int) bool { return s.From <= i && i < s.To }

func (s Span) indexes() []int {
	var all []int
	for i := s.From; i < s.To; i++ {
		all = append(all, i)
	}
	return all
}

// rounds splits the history from a round's start on.
func (h *History) rounds(from int) []Span {
	starts := message.Rounds(h.from(from))
	spans := make([]Span, len(starts))
	for i, start := range starts {
		spans[i] = Span{from + start, h.Len()}
		if i > 0 {
			spans[i-1].To = from + start
		}
	}
	return spans
}
