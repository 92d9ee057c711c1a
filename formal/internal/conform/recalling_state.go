package conform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/message"
)

// These mirror what can be seen of the World of asides.qnt.

type recallingWorld struct {
	Records []aside
	View    []placement
}

// An aside without rounds has no attempt.
type aside struct{ Attempt, Rounds int }

type placement struct {
	Attempt, Rounds int
	Thinking        bool
}

func attemptOf(arguments string) (attempt int) {
	_, _ = fmt.Sscanf(arguments, attemptQuery, &attempt) // any other call is of no attempt
	return attempt
}

func (r *recalling) compare(world jsontext.Value) (string, error) {
	model, err := readWorld[recallingWorld](world)
	if err != nil {
		return "", err
	}
	for i, a := range model.Records {
		if a.Rounds == 0 {
			model.Records[i].Attempt = 0
		}
	}
	records, err := r.records()
	return differ(recallingWorld{sorted(model.Records), model.View}, recallingWorld{sorted(records), r.view()}), err
}

func sorted(asides []aside) []aside {
	slices.SortFunc(asides, func(a, b aside) int { return cmp.Or(a.Attempt-b.Attempt, a.Rounds-b.Rounds) })
	return asides
}

// records reads the last step's asides from the store.
func (r *recalling) records() (asides []aside, err error) {
	calls, err := r.store.Calls(r.ctx, []ident.ID{r.store.tip})
	for _, call := range calls {
		if call.Aside == nil {
			continue
		}
		said, err := engine.Said(call)
		if err != nil {
			return nil, err
		}
		var a aside
		for _, m := range said {
			for _, p := range m.Pieces() {
				if p.Kind == message.CallPiece {
					a = aside{attemptOf(p.Text), a.Rounds + 1}
				}
			}
		}
		asides = append(asides, a)
	}
	return asides, err
}

// view returns what the provider last got for each reply that the agent has kept.
func (r *recalling) view() (view []placement) {
	if r.first == nil {
		return nil
	}
	var p placement
	for _, m := range r.first.Messages {
		for _, b := range m.Blocks {
			switch {
			case b.Kind == fake.ToolCall:
				p.Attempt = attemptOf(b.Text)
				p.Rounds++
			case b.Kind == fake.Thinking:
				p.Thinking = true
			case b.Text == nextTurn:
				view = append(view, p)
				p = placement{}
			}
		}
	}
	return view
}
