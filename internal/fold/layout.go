package fold

import (
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
)

// A Layout turns a history, or any continuation of it, into a view. The zero
// Layout leaves it as it is. A Layout is a value: a change makes a new one.
type Layout struct {
	// Cut is nil while nothing is folded.
	Cut   *Cut
	Clips map[int]*Clip
	// Stale lists, in order, the spans whose thinking is left out.
	Stale []Span
	// Asides are in order.
	Asides []*Aside
	// Tools, unless nil, defines those that pleat adds to the agent's. The caller counts them as fixed.
	Tools *message.Message
}

// A Cut is what a refold decided. It holds its texts as they were sent, so
// that a view outlasts restarts and changes to the wording. It is stored as JSON.
type Cut struct {
	ID ident.ID `json:"id"`
	// Length is that of the history it was made at.
	Length int `json:"length"`
	// Format is the one that it was fitted for.
	Format string `json:"format"`

	keep `json:",inline"`
	// Ahead counts the Requests that stand before the record.
	Ahead int `json:"ahead,omitzero"`
	// KeptIDs names the messages that Kept lists.
	KeptIDs []ident.ID `json:"kept_ids,omitempty"`

	// Nodes cover Folded, and the raw tail follows it.
	Folded Span      `json:"folded"`
	Nodes  []CutNode `json:"nodes"`
	// Intro and Outro frame the nodes. Outro holds the brief, the ledger and the cut's handle.
	Intro string `json:"intro"`
	Outro string `json:"outro"`
	// Blocks says that the texts are blocks even where they could be one string.
	// It is fixed here because a client that moves a cache mark can turn a
	// neighbouring message from one into the other.
	Blocks bool `json:"blocks,omitzero"`
	// Recall is what the record tells the model about the tools.
	Recall record.Recall `json:"recall,omitzero"`
	// Stable counts the nodes that the next refold is expected to leave alone.
	Stable int `json:"stable"`
	// Ledger has read the history up to Length.
	Ledger record.Ledger `json:"ledger"`
	// Brief has read it up to the tail, and BriefTokens is what its text takes of Outro.
	Brief       record.Brief `json:"brief,omitzero"`
	BriefTokens int          `json:"brief_tokens,omitzero"`

	beforeTail atomic.Pointer[beforeTail]
}

// A CutNode is a node's place in a view.
type CutNode struct {
	ID     ident.ID `json:"id"`
	Level  int      `json:"level"`
	Length int      `json:"length"`
	Weight int      `json:"weight"`
	// Text is as the model reads it. It is empty where there was room only for the cut's handle.
	Text       string `json:"text"`
	Summarized bool   `json:"summarized,omitzero"`
	// Partial marks a last node that stops short of a chunk's end. The next
	// refold takes it apart again, so that chunks never depend on pressure.
	Partial bool `json:"partial,omitzero"`
}

// Resume returns the first index that the next refold reads.
func (c *Cut) Resume() int {
	if n := len(c.Nodes); n > 0 && c.Nodes[n-1].Partial {
		return c.Folded.To - c.Nodes[n-1].Length
	}
	return c.Folded.To
}

// Unsummarized lists the nodes that digests stand in for.
func (c *Cut) Unsummarized() []ident.ID {
	var ids []ident.ID
	for _, t := range c.Nodes {
		if !t.Summarized && !t.Partial {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// A Clip shortens one message. It holds texts, not the message's JSON, so that
// the client's cache marks can come and go. It is stored as JSON.
type Clip struct {
	ID    ident.ID       `json:"id"`
	Index int            `json:"index"`
	Texts map[int]string `json:"texts"`

	applied atomic.Pointer[[2]*message.Message]
}

func newClip(index int, message ident.ID, texts map[int]string) *Clip {
	parts := [][]byte{strconv.AppendInt(nil, int64(index), 10), message[:]}
	for _, piece := range slices.Sorted(maps.Keys(texts)) {
		parts = append(parts, strconv.AppendInt(nil, int64(piece), 10), []byte(texts[piece]))
	}
	return &Clip{ID: ident.Sum("clip", parts...), Index: index, Texts: texts}
}

func (c *Clip) apply(m *message.Message) *message.Message {
	if last := c.applied.Load(); last != nil && last[0] == m {
		return last[1]
	}
	clipped := m.Replace(c.Texts)
	c.applied.Store(&[2]*message.Message{m, clipped})
	return clipped
}

// Raw reports whether the layout neither folds, clips nor adds.
func (l Layout) Raw() bool {
	return l.Cut == nil && len(l.Clips) == 0 && len(l.Asides) == 0 && l.Tools == nil
}

// TailStart returns the index of the first message of the raw tail.
func (l Layout) TailStart() int {
	if l.Cut == nil {
		return 0
	}
	return l.Cut.Folded.To
}

func (l Layout) tail(h *History) Span { return Span{l.TailStart(), h.Len()} }

// show returns a message as the view has it, or nil if nothing of it is left.
func (l Layout) show(h *History, i int) *message.Message {
	m := h.At(i)
	if len(l.Clips) > 0 {
		if clip := l.Clips[i]; clip != nil {
			m = clip.apply(m)
		}
	}
	switch a := l.asideAt(i); {
	case a == nil:
	case i < a.end():
		return nil
	case a.joins(h):
		return a.join(h.Format, m)
	}
	if m.Role == message.Assistant && l.stale(i) {
		return m.WithoutThinking()
	}
	return m
}

func (l Layout) tokens(h *History, i int) int {
	tokens := message.Tokens(l.inserted(h, i))
	if m := l.show(h, i); m != nil {
		tokens += m.Tokens()
	}
	return tokens
}

func (l Layout) spanTokens(h *History, s Span) (tokens int) {
	for i := s.From; i < s.To; i++ {
		tokens += l.tokens(h, i)
	}
	return tokens
}
