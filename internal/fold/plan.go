package fold

import (
	"fmt"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A Plan is a refold's decision and the work that follows from it.
type Plan struct {
	Layout Layout
	// Tokens is the size of the request under Layout.
	Tokens, Budget int
	// Available is the deepest level with a summary ready, and Planned the deepest in the view.
	Available, Planned int
	// New holds the nodes to store, members first.
	New []store.Node
	// Queued lists the summaries to make.
	Queued []Demand
	// Idle says why nothing is queued, when nothing is.
	Idle string

	// foreseen holds the nodes of a plan made ahead of need, which has neither a Layout nor Tokens.
	foreseen []*node
}

// A Demand asks for a node's summary, and so for any that its members lack.
type Demand struct {
	Node           ident.ID
	Level, Members int
}

// Demanded lists the queued nodes.
func (p *Plan) Demanded() []ident.ID {
	ids := make([]ident.ID, len(p.Queued))
	for i, d := range p.Queued {
		ids[i] = d.Node
	}
	return ids
}

// String returns the plan as one line.
func (p *Plan) String() string {
	var b strings.Builder
	cut := p.Layout.Cut
	if p.Tokens > 0 {
		fmt.Fprintf(&b, "%d of %d tokens", p.Tokens, p.Budget)
	} else {
		fmt.Fprintf(&b, "within %d tokens", p.Budget)
		cut = outline(p.foreseen)
	}
	if cut != nil {
		fmt.Fprintf(&b, "; %d messages under [%s]", cut.Folded.To-cut.Folded.From, cut.Shape())
	}
	if n := len(p.Layout.Clips); n > 0 {
		fmt.Fprintf(&b, "; %d clipped", n)
	}
	fmt.Fprintf(&b, "; deepest level available %d, planned %d; ", p.Available, p.Planned)
	if len(p.Queued) == 0 {
		return b.String() + "nothing queued: " + p.Idle
	}
	b.WriteString("queued")
	for _, d := range p.Queued {
		fmt.Fprintf(&b, " L%d", d.Level)
		if d.Level > 1 {
			fmt.Fprintf(&b, "×%d", d.Members)
		}
	}
	return b.String()
}

// outline returns a cut that has only the nodes' shape and length, or nil if there are none.
func outline(nodes []*node) *Cut {
	if len(nodes) == 0 {
		return nil
	}
	cut := &Cut{Nodes: cutNodes(nodes, 0, bareRecord)}
	for _, n := range nodes {
		cut.Folded.To += n.Length
	}
	return cut
}

// Shape lists the nodes by kind and level, oldest first: S2 is a level 2 summary, D1 a chunk's digest.
func (c *Cut) Shape() string {
	shape := make([]string, len(c.Nodes))
	for i, t := range c.Nodes {
		kind := 'D'
		if t.Summarized {
			kind = 'S'
		}
		shape[i] = fmt.Sprintf("%c%d", kind, t.Level)
	}
	return strings.Join(shape, " ")
}

// A TooLargeError means that what cannot be folded is by itself over the budget.
type TooLargeError struct {
	// Needed is the size of the smallest possible request. Fixed is the part of
	// it that the system prompt and the tools take.
	Needed, Fixed, Budget int
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the request needs at least %d tokens and the budget is %d: the system prompt and tools take %d, "+
		"and the messages that must stay, such as pinned ones and the newest, take %d at their shortest; raise the budget or shorten those",
		e.Needed, e.Budget, e.Fixed, e.Needed-e.Fixed)
}

// conclude returns the plan for a draft that was written as l.
func (p *planner) conclude(d draft, l Layout) *Plan {
	plan := &Plan{Layout: l, Tokens: p.in.Fixed + l.measure(p.in.History, unlimited), Budget: p.in.Budget}
	plan.account(p.in, d.wanted, d.shown)
	return plan
}

func (p *planner) ifFits(plan *Plan) (*Plan, error) {
	if plan.Tokens > plan.Budget {
		return nil, &TooLargeError{Needed: plan.Tokens, Fixed: p.in.Fixed, Budget: plan.Budget}
	}
	return plan, nil
}

const allFolded = "all that can be folded is folded"

// account fills in the levels and the work, from the nodes that the plan wants and those it shows.
func (p *Plan) account(in *Input, wanted, shown []*node) {
	listed := map[ident.ID]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		for _, part := range n.parts {
			visit(part)
		}
		if n.summarized {
			p.Available = max(p.Available, n.Level)
		}
		if !n.stored && !listed[n.ID] {
			listed[n.ID] = true
			p.New = append(p.New, n.Node)
		}
	}
	for _, n := range wanted {
		visit(n)
		if in.Summarizing && n.Summary == "" && !n.partial {
			p.Queued = append(p.Queued, Demand{n.ID, n.Level, len(n.Members)})
		}
	}
	for _, n := range shown {
		p.Planned = max(p.Planned, n.Level)
	}
	switch {
	case len(p.Queued) > 0:
	case !in.Summarizing:
		p.Idle = "there is no summarizer, so digests serve"
	case p.Tokens <= p.Budget:
		p.Idle = "the view fits, and no node lacks its summary"
	default:
		p.Idle = allFolded
	}
}
