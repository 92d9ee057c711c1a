package replay

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pleat/pleat/internal/wire"
	"github.com/pleat/pleat/internal/wire/wiretest"
)

// sized returns a message of exactly that many tokens.
func sized(word string, tokens int) *wire.Message {
	return wiretest.User(wire.Chat, strings.Repeat(" "+word, tokens-3))
}

func TestMeter(t *testing.T) {
	a, b, c, short := sized("one", 100), sized("two", 100), sized("three", 100), sized("four", 20)
	meter := NewMeter(250, []*wire.Message{sized("tools", 10)}, Prices{Input: 1e6, CacheWrite: 2, CacheRead: 0.5})
	meter.Add([]*wire.Message{a}, []*wire.Message{a})
	meter.Add([]*wire.Message{a, b}, []*wire.Message{a, b})
	meter.Add([]*wire.Message{a, b, c}, []*wire.Message{a, short, c})

	want := Figures{
		Budget: 250, Steps: 3, Refolds: 1, HistoryTokens: 310, PeakTokens: 230, OverBudget: 1, Fill: 230.0 / 250,
		CacheWritten: 110 + 100 + 120, CacheRead: 110 + 110, Amplification: 330.0 / 310,
		Cost: 330*2 + 220*0.5, CostUnfolded: 310*2 + (110+210)*0.5,
	}
	if diff := cmp.Diff(want, meter.Figures(), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Error(diff)
	}
}
