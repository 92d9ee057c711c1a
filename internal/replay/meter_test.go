package replay

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// sized returns a message of exactly that many tokens.
func sized(word string, tokens int) *message.Message {
	return messagetest.User(dialect.Chat, strings.Repeat(" "+word, tokens-3))
}

func TestMeter(t *testing.T) {
	a, b, c, short := sized("one", 100), sized("two", 100), sized("three", 100), sized("four", 20)
	meter := NewMeter(250, []*message.Message{sized("tools", 10)}, Prices{Input: 1e6, CacheWrite: 2, CacheRead: 0.5})
	meter.Add([]*message.Message{a}, []*message.Message{a})
	meter.Add([]*message.Message{a, b}, []*message.Message{a, b})
	meter.Add([]*message.Message{a, b, c}, []*message.Message{a, short, c})

	want := Figures{
		Budget: 250, Steps: 3, Refolds: 1, HistoryTokens: 310, PeakTokens: 230, OverBudget: 1, Fill: 230.0 / 250,
		CacheWritten: 110 + 100 + 120, CacheRead: 110 + 110, Amplification: 330.0 / 310,
		Cost: 330*2 + 220*0.5, CostUnfolded: 310*2 + (110+210)*0.5,
	}
	if diff := cmp.Diff(want, meter.Figures(), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Error(diff)
	}
}
