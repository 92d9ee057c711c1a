package conform

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
)

// A kernelWorld is the World of kernel.qnt, less what has no counterpart in Go:
// its ghosts, and the numbers of the fences.
type kernelWorld struct {
	Store   [nodes]row
	Memory  [instances]map[int]int
	Calls   [calls]callState
	Flights []flightState
	Ended   []ending
	// Strays has the task of each finished flight in place of its phase.
	Strays []ending
}

type row struct{ Summary, Busy, Failures int }

type seen struct{ Summary, Rest int }

type callState struct {
	Open    bool
	Memo    map[int]seen
	Pending []int
}

type ending struct {
	Instance, Node int
	Phase          string
}

type flightState struct {
	Instance, Node int
	Phase          string
	Callers        []int
	Demanded       bool
}

// awaited is the task that a flight in each phase waits for.
var awaited = map[string]produce.Action{"claiming": produce.Claim, "summarizing": produce.Summarize, "publishing": produce.Publish}

// summaryOf returns the number that a summary spells, 0 for none, and -1 for any other text.
func summaryOf(n store.Node) int {
	number, err := strconv.Atoi(cmp.Or(n.Summary, "0"))
	if err != nil {
		return -1
	}
	return number
}

func (w *kernelWorld) sort() {
	byPlace := func(a, b ending) int { return cmp.Or(a.Instance-b.Instance, a.Node-b.Node) }
	slices.SortStableFunc(w.Ended, byPlace)
	slices.SortStableFunc(w.Strays, byPlace)
	slices.SortStableFunc(w.Flights, func(a, b flightState) int { return cmp.Or(a.Instance-b.Instance, a.Node-b.Node) })
	for _, f := range w.Flights {
		slices.Sort(f.Callers)
	}
	for _, c := range w.Calls {
		slices.Sort(c.Pending)
	}
}

func (p *production) compare(world jsontext.Value) (string, error) {
	model, err := readWorld[kernelWorld](world)
	if err != nil {
		return "", err
	}
	for i, stray := range model.Strays {
		model.Strays[i].Phase = string(awaited[stray.Phase])
	}
	code := kernelWorld{Ended: p.ended}
	stored, err := p.store.Store.Nodes(p.ctx, p.ids)
	if err != nil {
		return "", err
	}
	for _, n := range stored {
		code.Store[slices.Index(p.ids, n.ID)] = row{summaryOf(n), ticks(n.Busy), n.Failures}
	}
	for c := range calls {
		code.Calls[c] = p.callState(c)
	}
	for i := range instances {
		p.describe(i, &code)
	}
	model.sort()
	code.sort()
	return differ(model, code), nil
}

func (p *production) callState(c int) callState {
	state := callState{Open: p.calls[c].open, Memo: map[int]seen{}}
	memo, pending := p.calls[c].Snapshot()
	for node, id := range p.ids {
		if n, ok := memo[id]; ok && n.Leased {
			state.Memo[node] = seen{Summary: summaryOf(n)}
		} else if ok {
			state.Memo[node] = seen{summaryOf(n), ticks(n.Busy)}
		}
		if pending[id] {
			state.Pending = append(state.Pending, node)
		}
	}
	return state
}

// describe adds an instance's memory, flights and strays to a world that has its calls.
func (p *production) describe(i int, w *kernelWorld) {
	snapshot := p.instances[i].Snapshot()
	w.Memory[i] = map[int]int{}
	for node, id := range p.ids {
		if n, ok := snapshot.Memory[id]; ok {
			w.Memory[i][node] = summaryOf(n)
		}
		tasks := slices.DeleteFunc(slices.Clone(p.instances[i].held), func(t heldTask) bool { return t.node != node })
		if f, ok := snapshot.Flights[id]; ok {
			state := flightState{Instance: i, Node: node, Phase: f.Phase, Demanded: f.Demanded}
			for c := i; c < calls; c += instances {
				if slices.Contains(w.Calls[c].Pending, node) {
					state.Callers = append(state.Callers, c)
				}
			}
			if last := len(tasks) - 1; last >= 0 && tasks[last].action == awaited[f.Phase] {
				tasks = tasks[:last]
			} else if awaited[f.Phase] != "" {
				state.Phase += ", without its task"
			}
			w.Flights = append(w.Flights, state)
		}
		for _, t := range tasks {
			w.Strays = append(w.Strays, ending{i, node, string(t.action)})
		}
	}
}
