package conform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

// A plannerWorld is the World of planner.qnt, less its ghost.
type plannerWorld struct {
	Messages int
	Nodes    []struct {
		Level, Start int
		Members      []int
	}
	Summarized, Queued []int
	Stored             struct {
		Messages int
		Tiles    []struct {
			Node       int
			Summarized bool
		}
	}
	Outcome struct{ Units int }
}

// A pyramid is what is compared of the planner. The two sides name nodes
// differently, so each is spelled out: a chunk as its message, a merge as L2(0 1 2).
type pyramid struct {
	// Nodes tells of each stored node whether it has a summary.
	Nodes  map[string]bool
	Queued int
	// Stored is the last step, as read back from the store, and Sent the view that the input gave.
	Stored, Sent layout
	Units        int
}

type layout struct {
	Messages int
	Tiles    []tile
}

type tile struct {
	Node       string
	Summarized bool
}

func spell(level int, members []string) string {
	if level == 1 {
		return strings.Join(members, "+")
	}
	return fmt.Sprintf("L%d(%s)", level, strings.Join(members, " "))
}

func (w *plannerWorld) pyramid() pyramid {
	p := pyramid{Nodes: map[string]bool{}, Queued: len(w.Queued), Units: w.Outcome.Units}
	names := map[int]string{}
	for i, n := range w.Nodes {
		members := []string{fmt.Sprint(n.Start)}
		if n.Level > 1 {
			members = members[:0]
			for _, member := range n.Members {
				members = append(members, names[member])
			}
		}
		names[i] = spell(n.Level, members)
		p.Nodes[names[i]] = slices.Contains(w.Summarized, i)
	}
	p.Stored.Messages = w.Stored.Messages
	for _, t := range w.Stored.Tiles {
		p.Stored.Tiles = append(p.Stored.Tiles, tile{names[t.Node], t.Summarized})
	}
	if p.Units > 0 {
		p.Sent = p.Stored
	}
	return p
}

func (f *folding) compare(world jsontext.Value) (string, error) {
	model, err := readWorld[plannerWorld](world)
	if err != nil {
		return "", err
	}
	code := pyramid{Nodes: map[string]bool{}, Queued: f.engine.Pending()}
	names := map[ident.ID]string{}
	for i, m := range f.history {
		names[m.ID] = fmt.Sprint(i)
	}
	stored, err := f.store.Nodes(f.ctx, f.store.nodes)
	if err != nil {
		return "", err
	}
	slices.SortFunc(stored, func(a, b store.Node) int { return a.Level - b.Level })
	for _, n := range stored {
		var members []string
		for _, id := range n.Members {
			members = append(members, names[id])
		}
		names[n.ID] = spell(n.Level, members)
		code.Nodes[names[n.ID]] = n.Summary != ""
	}
	layoutOf := func(messages int, cut *fold.Cut) layout {
		l := layout{Messages: messages}
		if cut != nil {
			for _, t := range cut.Nodes {
				l.Tiles = append(l.Tiles, tile{names[t.ID], t.Summarized})
			}
		}
		return l
	}
	messages, cut, err := f.lastStep()
	if err != nil {
		return "", err
	}
	code.Stored = layoutOf(messages, cut)
	if v := f.view; v != nil {
		code.Sent = layoutOf(f.covered(v), v.Layout.Cut)
		tokens := message.Tokens(v.Messages)
		if code.Units = tokens / unitTokens; tokens > budgetTokens {
			return fmt.Sprintf("the view has %d tokens, and the budget is %d\n", tokens, budgetTokens), nil
		}
	}
	return differ(model.pyramid(), code), nil
}

// covered counts the messages from the first that a view's tiles, and then its raw messages, stand for.
func (f *folding) covered(v *engine.View) (n int) {
	if v.Layout.Cut != nil {
		for _, t := range v.Layout.Cut.Nodes {
			n += t.Length
		}
	}
	for _, m := range v.Messages {
		if n < len(f.history) && m.ID == f.history[n].ID {
			n++
		}
	}
	return n
}

// lastStep reads back the length of the last step's history, and its cut or nil.
func (f *folding) lastStep() (messages int, cut *fold.Cut, err error) {
	tip := f.store.tip
	if tip.IsZero() {
		return 0, nil, nil
	}
	history, _, err := f.store.Transcript(f.ctx, tip, 0)
	if err != nil {
		return 0, nil, err
	}
	found, err := f.store.Find(f.ctx, []ident.ID{tip})
	steps := found.Steps[tip]
	if err != nil || len(steps) == 0 || steps[len(steps)-1].Cut.IsZero() {
		return history.Length, nil, err
	}
	record, err := f.store.Cut(f.ctx, steps[len(steps)-1].Cut)
	if err != nil {
		return 0, nil, err
	}
	cut, err = engine.DecodeCut(record)
	return history.Length, cut, err
}
