package compare

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/summarize"
	"github.com/pleat/pleat/internal/token"
)

// The scripted summarizer.
const (
	// A summary takes capShare of its cap, or textShare of its text if that is less.
	capShare  = 0.75
	textShare = 0.5
	// nameShare of a summary is exact names. The rest stands for prose.
	nameShare = 0.5
	// startSeconds pass before its first token.
	startSeconds = 2
)

// script writes a summary: the names that the text uses most, and then filler.
func script(r produce.Request) string {
	size := int(min(float64(r.MaxTokens)*capShare, float64(token.Count(r.Text))*textShare))
	uses, last := map[string]int{}, map[string]int{}
	for i, name := range namesIn(r.Text) {
		uses[name], last[name] = uses[name]+1, i
	}
	names := slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], last[b]-last[a]) })

	summary, used := "Notes", 1
	for _, name := range names {
		cost := token.Count(" " + name)
		if float64(used+cost) > float64(size)*nameShare {
			break
		}
		summary, used = summary+" "+name, used+cost
	}
	return summary + strings.Repeat(" done", max(size-used, 0))
}

// summarize books one call, which reads that many tokens afresh and from the
// cache, besides its instructions. It returns how long the call takes.
func (r *run) summarize(request produce.Request, fresh, cached int) (string, time.Duration) {
	summary, f := script(request), &r.figures
	written := token.Count(summary)
	fresh += summarize.InstructionTokens(request)
	f.SummaryCalls++
	f.SummaryInput += fresh + cached
	f.SummaryOutput += written
	f.SummaryCost += r.Prices.Cost(0, cached) + r.Prices.Input*(float64(fresh)+float64(written)*r.OutputPrice)/1e6
	return summary, seconds(startSeconds + float64(written)/r.SummarySpeed)
}

// background is the summarizer as pleat calls it. No cache serves its requests.
type background struct{ *run }

func (b background) Summarize(_ context.Context, r produce.Request) (string, error) {
	summary, took := b.summarize(r, token.Count(r.Text), 0)
	b.clock.Spend(took)
	return summary, nil
}
