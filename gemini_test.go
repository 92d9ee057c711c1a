package pleat_test

import (
	"bytes"
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
)

func TestAnAgentsOwnLoopOnGemini(t *testing.T) {
	const window, fact = 6000, "The keeper painted the lantern vermilion."
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	engine, err := pleat.Open(t.Context(), pleat.Config{Store: ":memory:"})
	check(err)
	defer func() { _ = engine.Close() }()
	conversation := engine.Conversation("keeper")
	add := func(m fake.Message) {
		check(conversation.Append(t.Context(), json.RawMessage(fake.Google.Encode(m)[0])))
	}

	tools, err := pleat.RecallTools(pleat.Gemini)
	check(err)
	options := pleat.Options{Budget: window - 500, System: json.RawMessage(`{"parts":[{"text":"Be brief."}]}`)}
	options.Tools, err = json.Marshal(append(tools, json.RawMessage(`{"functionDeclarations":[{"name":"read"}]}`)))
	check(err)

	provider, tool := fake.New(fake.Config{Window: window, Model: agenttest.Model}), agenttest.Agent{Name: "ada", ResultLines: 25}
	add(fake.Say(fake.User, "Go through the reports."))
	var view *pleat.View
	for step := range 30 {
		view, err = conversation.View(t.Context(), options)
		check(err)
		body, err := json.Marshal(struct {
			System   json.RawMessage   `json:"systemInstruction"`
			Tools    json.RawMessage   `json:"tools"`
			Contents []json.RawMessage `json:"contents"`
		}{options.System, options.Tools, view.Messages})
		check(err)
		response := httptest.NewRecorder()
		provider.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), "POST", fake.Google.Path(), bytes.NewReader(body)))
		reply, usage, err := fake.Google.ReadReply(response.Result())
		check(err)
		check(view.Report(t.Context(), pleat.Usage{Input: usage.Input}))

		result := tool.Result(step)
		if step == 1 {
			result += fact + "\n" + tool.Result(0)
		}
		add(reply)
		add(fake.Results(reply, func(fake.Block) string { return result }))
	}
	if calls := provider.Calls(); calls[len(calls)-1].Contains(fact) {
		t.Fatal("the fact was never folded away")
	}
	found, err := engine.CallTool(t.Context(), pleat.ToolCall{Handle: view.Handle, Name: "pleat_search", Arguments: `{"query":"keeper lantern"}`})
	if check(err); !strings.Contains(found.Text, fact) {
		t.Errorf("the search gave %s", found.Text)
	}
}
