package audit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
)

// The fact is planted in the middle of the first part. It is plain prose, so no list of names keeps it.
const (
	factQuery  = "what the keeper painted the lantern"
	factAnswer = "vermilion"
	fact       = "the keeper painted the lantern " + factAnswer + " that year"
)

// searchHandle finds the handle that a view offers for searching what it has folded.
var searchHandle = regexp.MustCompile(`pleat_search.*?(pleat:[a-z0-9]+)`)

// recall has an agent that offers pleat's search tool fetch the fact back, once
// every part has been read. It returns the call to make, if one is due.
func (m *model) recall(r *fake.Request) []fake.Invocation {
	if m.recalled != nil {
		if result := lastResult(r); strings.Contains(result, factAnswer) {
			m.recalled.Status, m.recalled.Detail = Pass, "a fact that was folded away came back through the search tool"
		} else {
			m.recalled.Detail = "the search did not return the fact, but " + excerpt(result)
		}
		return nil
	}
	t := slices.IndexFunc(r.Tools, func(t fake.Tool) bool { return strings.HasSuffix(t.Name, "pleat_search") })
	if t < 0 {
		return nil
	}
	if r.Contains(factAnswer) {
		m.recalled = &Result{Invariant: FactRecalled, Status: Skip, Detail: "the fact was never folded away"}
		return nil
	}
	m.recalled = &Result{Invariant: FactRecalled, Status: Fail, Detail: "the fact is gone, and no handle to search by was shown"}
	for _, message := range r.Messages {
		if match := searchHandle.FindStringSubmatch(message.Text()); match != nil {
			m.recalled.Detail = "the agent sent no result for the search"
			return []fake.Invocation{schemaOf(r.Tools[t]).invoke(r.Tools[t].Name, map[string]any{"query": factQuery, "handle": match[1]})}
		}
	}
	return nil
}
