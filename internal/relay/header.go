package relay

import (
	"net/http"
	"strconv"

	"github.com/pleat/pleat/internal/engine"
)

// The response headers that say what was done.
const (
	ActionHeader        = "Pleat-Action"
	ReasonHeader        = "Pleat-Reason"
	TokensHeader        = "Pleat-Tokens"
	HistoryTokensHeader = "Pleat-History-Tokens"
	BudgetHeader        = "Pleat-Budget"
	CutHeader           = "Pleat-Cut"
	ClippedHeader       = "Pleat-Clipped"
	StrippedHeader      = "Pleat-Stripped"
	TierHeader          = "Pleat-Tier"
	RecoveredHeader     = "Pleat-Recovered"
)

// An Action is what was done with a request.
type Action string

// The actions.
const (
	// Passed requests went on as they were, with no conversation that could be folded.
	Passed Action = "passed"
	// Unchanged requests needed no folding.
	Unchanged Action = "unchanged"
	// Folded requests kept the prefix of the one before, and Refolded ones have a new one.
	Folded   Action = "folded"
	Refolded Action = "refolded"
	// Refused requests were answered by pleat itself.
	Refused Action = "refused"
)

// A Recovery is a refusal by the provider that pleat answered by sending another view.
type Recovery string

// The recoveries.
const (
	FromOverflow        Recovery = "overflow"
	FromOutputCap       Recovery = "output-cap"
	FromBulk            Recovery = "bulk"
	FromStaleThinking   Recovery = "stale-thinking"
	FromMissingThinking Recovery = "missing-thinking"
	FromRefusedTools    Recovery = "refused-tools"
	FromCrowding        Recovery = "crowding"
)

// Recoveries lists them all.
var Recoveries = []Recovery{FromOverflow, FromOutputCap, FromBulk, FromStaleThinking, FromMissingThinking, FromRefusedTools, FromCrowding}

func actionOf(v *engine.View) Action {
	switch {
	case v.Refolded:
		return Refolded
	case v.Unchanged:
		return Unchanged
	}
	return Folded
}

// describe adds what was done to a response's headers.
func (x *exchange) describe(header http.Header) {
	header.Set(ActionHeader, string(x.action))
	for _, r := range x.lessons.recoveries {
		header.Add(RecoveredHeader, string(r))
	}
	if x.action == Refused {
		return
	}
	v := x.view
	for name, count := range map[string]int{
		TokensHeader: v.Tokens, HistoryTokensHeader: v.HistoryTokens, BudgetHeader: v.Budget,
		ClippedHeader: v.Clipped, StrippedHeader: v.Stripped,
	} {
		if count > 0 {
			header.Set(name, strconv.Itoa(count))
		}
	}
	if v.Terms.Tier != "" {
		header.Set(TierHeader, v.Terms.Tier)
	}
	if !v.Cut.IsZero() {
		header.Set(CutHeader, v.Cut.String())
	}
}
