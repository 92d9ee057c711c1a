package store

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/ident"
)

// This file holds what every implementation works out in the same way.

// BaseLength returns how many of the history's messages come from its base.
func (h *History) BaseLength() int { return h.Length - len(h.Appended) }

// CheckHistories returns an ErrConflict unless every history that the records
// build on is among them or stored. The function stored gives a history's length.
func (r *Records) CheckHistories(stored func(ident.ID) (int, bool)) error {
	added := make(map[ident.ID]int)
	length := func(id ident.ID) (int, bool) {
		if n, ok := added[id]; ok {
			return n, true
		}
		return stored(id)
	}
	for i := range r.Histories {
		h := &r.Histories[i]
		if _, ok := length(h.ID); ok {
			continue
		}
		if n, ok := length(h.Base); n != h.BaseLength() || !ok && !h.Base.IsZero() || h.ID.IsZero() {
			return ErrNoBase
		}
		added[h.ID] = h.Length
	}
	for i := range r.Steps {
		if _, ok := length(r.Steps[i].History); !ok {
			return ErrNoHistory
		}
	}
	for _, n := range r.Named {
		if _, ok := length(n.History); !ok && !n.History.IsZero() {
			return ErrNoHistory
		}
	}
	return nil
}

// A Transcriber works out a history's messages from its lineage.
type Transcriber struct {
	// From is the index of the first message wanted.
	From int
	// IDs is the result, once Add has returned false.
	IDs []ident.ID
}

// Add takes the history, then each base in turn for as long as it returns true.
func (t *Transcriber) Add(h *History) (more bool) {
	from := max(t.From, 0)
	if t.IDs == nil {
		t.IDs = make([]ident.ID, max(h.Length-from, 0))
	}
	// Later histories come first, so the first word on an index stands.
	set := func(index int, id ident.ID) {
		if i := index - from; i >= 0 && i < len(t.IDs) && t.IDs[i].IsZero() {
			t.IDs[i] = id
		}
	}
	for _, r := range h.Rewritten {
		set(r.Index, r.Message)
	}
	base := h.BaseLength()
	for index := max(base, from); index < h.Length; index++ {
		set(index, h.Appended[index-base])
	}
	return base > from
}

// Conversation returns the history as a conversation without a name.
func (h *History) Conversation() Conversation {
	return Conversation{History: h.ID, Length: h.Length, Lead: h.Lead, Format: h.Format, Used: h.Used}
}

// Conversation describes n, given its history's length and last use.
func (n *Named) Conversation(length int, used time.Time) Conversation {
	if n.Used.After(used) {
		used = n.Used
	}
	return Conversation{Name: n.Name, History: n.History, Length: length, Lead: n.Lead, Format: n.Format, Used: used}
}

// SortConversations puts the latest used first.
func SortConversations(conversations []Conversation) {
	slices.SortFunc(conversations, func(a, b Conversation) int {
		return cmp.Or(b.Used.Compare(a.Used), cmp.Compare(a.Name, b.Name), a.History.Compare(b.History))
	})
}

// CompareSteps orders one history's steps by profile, then generation.
func CompareSteps(a, b Step) int {
	return cmp.Or(a.Profile.Compare(b.Profile), cmp.Compare(a.Generation, b.Generation))
}

// Missing returns an ErrNotFound that says what is missing.
func Missing(kind string, name any) error {
	return fmt.Errorf("%s %v: %w", kind, name, ErrNotFound)
}

// Damaged returns an ErrDamaged that says what is damaged.
func Damaged(kind string, id ident.ID) error {
	return fmt.Errorf("%s %v is %w: sending its conversation again repairs it, and so does importing a backup", kind, id, ErrDamaged)
}

// The ways in which a batch can be an ErrConflict.
var (
	ErrNewEpoch  = fmt.Errorf("%w: something was forgotten", ErrConflict)
	ErrNoBase    = fmt.Errorf("%w: a history's base is missing or has another length", ErrConflict)
	ErrNoHistory = fmt.Errorf("%w: the history of a step or a name is missing", ErrConflict)
	ErrStepTaken = fmt.Errorf("%w: the step is already recorded", ErrConflict)
	ErrMoved     = fmt.Errorf("%w: the named conversation has moved", ErrConflict)
)

// Append adds more records to r.
func (r *Records) Append(more *Records) {
	r.Messages = append(r.Messages, more.Messages...)
	r.Blobs = append(r.Blobs, more.Blobs...)
	r.Histories = append(r.Histories, more.Histories...)
	r.Nodes = append(r.Nodes, more.Nodes...)
	r.Cuts = append(r.Cuts, more.Cuts...)
	r.Steps = append(r.Steps, more.Steps...)
	r.Calls = append(r.Calls, more.Calls...)
	r.Named = append(r.Named, more.Named...)
	r.Calibrations = append(r.Calibrations, more.Calibrations...)
}

// Damaged returns the IDs of the records that are marked so.
func (r *Records) Damaged() (ids []ident.ID) {
	for _, m := range r.Messages {
		if m.Damaged {
			ids = append(ids, m.ID)
		}
	}
	for _, b := range r.Blobs {
		if b.Damaged {
			ids = append(ids, b.ID)
		}
	}
	for _, c := range r.Cuts {
		if c.Damaged {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
