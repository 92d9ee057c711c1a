package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// The fact is planted in the middle of the first part. It is plain prose, so no list of names keeps it.
const (
	factQuery  = "what the keeper painted the lantern"
	factAnswer = "vermilion"
	fact       = "the keeper painted the lantern " + factAnswer + " that year"
)

// searchHandle finds the handle that a view offers for searching what it has folded.
var searchHandle = regexp.MustCompile(`pleat_search.*?(pleat:[a-z0-9]+)`)

// builtInSearch returns the call with which to search, if r has the tool that pleat itself answers.
func builtInSearch(r *fake.Request, query string) []fake.Invocation {
	for _, tool := range r.Tools {
		if s := schemaOf(tool); tool.Name == trace.SearchTool && !slices.Contains(s.Required, "handle") {
			return []fake.Invocation{s.invoke(tool.Name, map[string]any{"query": query})}
		}
	}
	return nil
}

// Saying returns a model that always says text. Where pleat offers its search
// tool, it first searches for the user's latest request.
func Saying(text string) func(*fake.Request) fake.Reply {
	return func(r *fake.Request) (reply fake.Reply) {
		if r.Thinks {
			reply.Thinking = "Thinking."
		}
		if query := latestRequest(r); query != "" && !r.NoTools {
			reply.Calls = builtInSearch(r, fmt.Sprintf("%.200s", query))
		}
		if len(reply.Calls) == 0 {
			reply.Text = text
		}
		return reply
	}
}

// recall fetches the fact back, once every part has been read, if the request
// has pleat's search tool. It returns the call to make, if one is due.
func (m *model) recall(r *fake.Request) []fake.Invocation {
	if m.recalled != nil {
		if result := lastResult(r); strings.Contains(result, factAnswer) {
			m.recalled.Status, m.recalled.Detail = Pass, "a fact that was folded away came back through the search tool"
		} else {
			m.recalled.Detail = "the search did not return the fact, but " + excerpt(result)
		}
		return nil
	}
	t := slices.IndexFunc(r.Tools, func(t fake.Tool) bool { return strings.HasSuffix(t.Name, trace.SearchTool) })
	if t < 0 {
		return nil
	}
	if r.Contains(factAnswer) {
		m.recalled = &Result{Invariant: FactRecalled, Status: Skip, Detail: "the fact was never folded away"}
		return nil
	}
	m.recalled = &Result{Invariant: FactRecalled, Status: Fail, Detail: "no result was sent for the search"}
	if calls := builtInSearch(r, factQuery); calls != nil {
		m.sequel = &sequel{}
		return calls
	}
	for _, message := range r.Messages {
		if match := searchHandle.FindStringSubmatch(message.Text()); match != nil {
			return []fake.Invocation{schemaOf(r.Tools[t]).invoke(r.Tools[t].Name, map[string]any{"query": factQuery, "handle": match[1]})}
		}
	}
	m.recalled.Detail = "the fact is gone, and no handle to search by was shown"
	return nil
}
