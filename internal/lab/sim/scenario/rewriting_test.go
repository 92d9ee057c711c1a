package scenario

import (
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/lab/sim/loop"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

// A folded conversation that is rewritten begins, of all that was sent, only with the task that the other sent last.
func TestRewrittenConversationIsNotHeldToTheOther(t *testing.T) {
	work, other := loop.Work{Round: stage.Round{Output: 200}}, loop.Switch{To: trace.OtherConversation}
	r, err := inLoop("two rewritten", "", nil, func(p *plot) {
		p.Settings.Head = -1
		p.add(loop.Fill{Round: work.Round}, other, work, work, loop.Rewrite{}, loop.Rewind{Requests: 2}, work, other, loop.Rewrite{}, work)
	}).Play(t.Context(), 1, nil, false)
	if err != nil {
		t.Fatal(err)
	}
	if r.Violation != nil || !slices.Contains(r.Witnesses, witness.Refolded) {
		t.Errorf("%v; reached %v", r.Violation, r.Witnesses)
	}
}
