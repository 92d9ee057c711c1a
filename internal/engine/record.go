package engine

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/tiered"
)

// A Step is a stored step with its data decoded.
type Step struct {
	store.Step
	StepData
}

// StepData is the engine's part of a step. It is stored as JSON.
type StepData struct {
	// Length is that of the history.
	Length int `json:"n"`
	// Project is as in the Request.
	Project string `json:"project,omitzero"`
	// Budget, Tokens and HistoryTokens are as in the View. Counted is Tokens before calibration.
	Budget        int `json:"budget"`
	Tokens        int `json:"tokens"`
	HistoryTokens int `json:"whole"`
	Counted       int `json:"counted"`
	// Preamble is how many of the step's blobs are the preamble. Its clips come next.
	Preamble int         `json:"preamble,omitzero"`
	Stale    []fold.Span `json:"stale,omitempty"`
	Sent     fold.Sent   `json:"sent"`
	// Asides counts the blobs after the clips. If Tools is set, the last blob defines pleat's.
	Asides       int  `json:"asides,omitzero"`
	Tools        bool `json:"tools,omitzero"`
	UntriedTools bool `json:"untried_tools,omitzero"`
	// Unfolded is the whole history as Counted would have it. It is nearer than
	// HistoryTokens, because it keeps the counts of messages since folded.
	Unfolded int `json:"unfolded,omitzero"`
	// Shared is how much of Tokens begins as the step before did, and so could come from a cache.
	Shared int `json:"shared,omitzero"`
	// Plan is the printed plan, if the step refolded. Shadow is the one made ahead of need, if any.
	Plan   string `json:"plan,omitempty"`
	Shadow string `json:"shadow,omitempty"`
	// Queued lists the nodes whose summaries that plan demanded.
	Queued    []ident.ID `json:"queued,omitempty"`
	Notes     Notes      `json:"notes,omitzero"`
	InContext InContext  `json:"in_context,omitzero"`
	// Changed is set once the client has changed what it sent earlier.
	Changed bool `json:"changed,omitzero"`
	// KeptIDs stands for the cut's, where the client has since changed one of those messages.
	KeptIDs []ident.ID `json:"kept_ids,omitempty"`
	// Tiered is the decision of that strategy.
	Tiered *tiered.Decision `json:"tiered,omitempty"`
	// Compacted, unless zero, is the history that hooks put in this one's stead.
	// The step that was sent is there, and this one has no view of its own.
	Compacted ident.ID `json:"compacted,omitzero"`
}

// DecodeStep reads a stored step.
func DecodeStep(s store.Step) (*Step, error) {
	step := &Step{Step: s}
	if err := json.Unmarshal(s.Data, &step.StepData); err != nil {
		return nil, fmt.Errorf("the step at %s is %w: %w", s.History, store.ErrDamaged, err)
	}
	if min(step.Preamble, step.Asides) < 0 || step.Preamble+step.added() > len(s.Blobs) {
		return nil, fmt.Errorf("the step at %s is %w: it lacks its system prompt or tools", s.History, store.ErrDamaged)
	}
	return step, nil
}

// preambleID identifies all that the model reads before the history.
func preambleID(preamble, lead []ident.ID) ident.ID {
	return ident.Sum("preamble", ident.Pack(preamble), ident.Pack(lead))
}

func (s *Step) preambleID() ident.ID { return preambleID(s.Blobs[:s.Preamble], s.Lead) }

// pack compresses, because a cut repeats much of the last one and a clip much of its message.
func pack(v any) ([]byte, error) {
	var packed bytes.Buffer
	w := compressors.Get().(*flate.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	if err := json.MarshalWrite(w, v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	err := w.Close()
	return packed.Bytes(), err
}

var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for an unknown level
	return w
}}

func unpack[T any](id ident.ID, data []byte) (*T, error) {
	v := new(T)
	if err := json.UnmarshalRead(flate.NewReader(bytes.NewReader(data)), v); err != nil {
		return nil, fmt.Errorf("the record %s is %w: %w", id, store.ErrDamaged, err)
	}
	return v, nil
}

// DecodeCut reads a stored cut.
func DecodeCut(c store.Cut) (*fold.Cut, error) {
	cut, err := unpack[fold.Cut](c.ID, c.Data)
	if err == nil && (cut.ID != c.ID || !sound(cut)) {
		return nil, fmt.Errorf("the cut %s is %w: its parts do not agree", c.ID, store.ErrDamaged)
	}
	return cut, err
}

// sound reports whether a cut's indexes can be used. One of format 1 has no checksum.
func sound(c *fold.Cut) bool {
	within := func(i int) bool { return 0 <= i && i <= c.Folded.To }
	if c.Folded.To >= c.Length || !within(c.Folded.From) || !within(c.Opening) || !within(c.Anchor.From) || !within(c.Anchor.To) {
		return false
	}
	folded := 0
	for _, n := range c.Nodes {
		folded += n.Length
	}
	kept := c.Kept()
	return c.Folded.From+folded == c.Folded.To && len(kept) == len(c.KeptIDs) && c.Ahead <= len(c.Requests) &&
		!slices.ContainsFunc(kept, func(i int) bool { return !within(i) })
}

// errLostNode means that a node of the cut in force is not in the store.
var errLostNode = fmt.Errorf("a node of the cut is missing: it was %w", store.ErrDamaged)

// isLost reports whether a record cannot be had, however often it is asked for.
// One that has only just been forgotten fails the step's commit, by its epoch.
func isLost(err error) bool {
	return errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNotFound)
}

func cutID(l fold.Layout) ident.ID {
	if l.Cut == nil {
		return ident.ID{}
	}
	return l.Cut.ID
}

func clipsInOrder(l fold.Layout) []*fold.Clip {
	var clips []*fold.Clip
	for _, i := range slices.Sorted(maps.Keys(l.Clips)) {
		clips = append(clips, l.Clips[i])
	}
	return clips
}
