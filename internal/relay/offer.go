package relay

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/recall/tools"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

// ownTools are the names of the tools that pleat answers.
var ownTools = []string{record.SearchTool, record.ExpandTool}

// hasOwnTools finds them among an agent's. MCP clients put a prefix on the name.
var hasOwnTools = regexp.MustCompile(`"name"\s*:\s*"[^"]*(` + strings.Join(ownTools, "|") + `)"`)

// toolList is how a layout holds the tools, so that they stay the same until its next refold.
type toolList struct {
	Tools []api.Tool `json:"tools"`
}

var todaysTools = sync.OnceValue(func() *message.Message {
	var list toolList
	for _, d := range tools.Definitions() {
		list.Tools = append(list.Tools, api.Tool{Name: d.Name, Description: d.Description, Schema: d.Schema})
	}
	m, err := dialect.Parse(jsontree.Encode(list))
	if err != nil {
		panic(err)
	}
	return m
})

var todaysList = sync.OnceValue(func() []api.Tool { return jsontree.Decode[toolList](todaysTools().Raw).Tools })

func listed(tools *message.Message) []api.Tool {
	if tools.ID == todaysTools().ID {
		return todaysList()
	}
	return jsontree.Decode[toolList](tools.Raw).Tools
}

// recall says how the request's model can get folded text back.
func (x *exchange) recall(quirks model.Quirks) engine.Recall {
	if agents := x.settings.Tools; bytes.Contains(agents, []byte("pleat_")) && hasOwnTools.Match(agents) {
		return engine.Recall{Without: record.RecallOwn}
	}
	r := engine.Recall{Without: record.RecallNone}
	if x.t.config.Recall == nil {
		return r
	}
	r.Passages = x.passages
	use := x.settings.ToolUse
	if x.route.Purpose != api.Generate && x.settings.Tools != nil {
		use = api.FreeTools // it has no reply to splice, and is to get the view of a request that has
	}
	if use != api.NoRounds && !quirks.RefusesTools {
		r.Tools, r.OnlyKeep = todaysTools(), use == api.DirectedTools || x.route.Purpose == api.Compact
	}
	return r
}

func (x *exchange) passages(ctx context.Context, q engine.Question) string {
	scope := tools.Scope{History: q.History, Tokens: q.Tokens}
	text, err := tools.Passages(ctx, x.t.config.Recall, scope, q.Text, recall.Range{First: q.Folded.From, End: q.Folded.To})
	if err != nil && ctx.Err() == nil {
		x.t.config.Logger.Error("could not look for passages", "error", err)
	}
	if text != "" {
		x.t.config.Observer.Recalled(Recalled{Passages: 1, Tokens: token.Count(text)})
	}
	return text
}

// withdrawTools tries a request without pleat's tools, if they may be why it was refused.
func (x *exchange) withdrawTools(l lessons, failure *api.Failure) lessons {
	if x.view.Layout.Tools == nil {
		return l
	}
	invalid := x.status == http.StatusBadRequest || x.status == http.StatusUnprocessableEntity
	blamed := strings.Contains(failure.Message, "pleat_") || x.view.UntriedTools && strings.Contains(strings.ToLower(failure.Message), "tool")
	if !blamed && (!invalid || !x.view.UntriedTools) {
		return l
	}
	return l.after(FromRefusedTools)
}

// taken notes that the provider has given its answer to a view, good or bad.
func (x *exchange) taken(accepted bool) {
	if accepted && x.lessons.count(FromRefusedTools) > 0 {
		x.t.config.Logger.Warn("the provider refuses pleat's recall tools, so this model gets passages instead", "model", x.fold.Model)
		x.lessons.quirks.RefusesTools = true
		x.t.quirks.Remember(x.modelKey(), x.lessons.quirks)
	}
	x.release()
}
