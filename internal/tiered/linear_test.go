package tiered

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
)

func TestReadingIsLinearInAMessagesResults(t *testing.T) {
	allocations := func(n int) float64 {
		results := make([]messagetest.Result, n)
		for i := range results {
			results[i] = messagetest.Result{ID: fmt.Sprint("call_", i), Text: strings.Repeat("word ", 100)}
		}
		m := messagetest.Results(dialect.Anthropic, results...)[0]
		return testing.AllocsPerRun(1, func() { read(m) })
	}
	if few, many := allocations(50), allocations(400); many > 12*few {
		t.Errorf("%.0f allocations for 50 results, and %.0f for 400", few, many)
	}
}
