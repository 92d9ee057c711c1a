package resident

import (
	"strings"
	"testing"
)

func TestAnAgentAnswersItsModelsCalls(t *testing.T) {
	s := newServer(t, Config{Budget: testBudget})
	for format, want := range map[string]string{
		"chat": `{"type":"function","function":{"name":"pleat_search"`, "responses": `{"type":"function","name":"pleat_search"`, "anthropic": `"input_schema":`,
		"gemini": `{"functionDeclarations":[{"name":"pleat_search"`,
	} {
		if got := call[toolsResult](t, s, `{"op":"tools","format":%q}`, format).Tools; len(got) != 2 || !strings.Contains(string(got[0]), want) {
			t.Errorf("the tools for %s are %s", format, got)
		}
	}
	view := call[viewResult](t, s, `{"op":"fold","messages":[%s]}`, strings.Join(history(40), ","))
	for _, arguments := range []string{`{"query":"widget7"}`, `"{\"query\":\"widget7\"}"`} {
		got := call[callResult](t, s, `{"op":"call","handle":%q,"name":"pleat_search","arguments":%s}`, view.Handle, arguments)
		if got.Failed || !strings.Contains(got.Text, "It defines widget7.") {
			t.Errorf("%s gave %+v", arguments, got)
		}
	}
	if got := call[callResult](t, s, `{"op":"call","handle":%q,"name":"pleat_expand","arguments":"{oops"}`, view.Handle); !got.Failed {
		t.Errorf("the model's mistake gave %+v", got)
	}
	for request, want := range map[string]string{
		`{"op":"tools"}`:                      "invalid_request",
		`{"op":"tools","format":"morse"}`:     "invalid_request",
		`{"op":"call","name":"pleat_search"}`: "invalid_request",
		`{"op":"call","handle":"` + view.Handle + `","name":"pleat_search","max_tokens":399}`: "invalid_request",
		`{"op":"call","handle":"pleat:aaaaaaaaaaaaaaaaaaaaaaab","name":"pleat_search"}`:       "not_found",
	} {
		if got := serve(t, s, request)[0].Error; got.Code != want {
			t.Errorf("%s gave %+v, want %s", request, got, want)
		}
	}
}

func TestGeminisContentsAreFoldedAndRecalled(t *testing.T) {
	asGemini := strings.NewReplacer(`"assistant"`, `"model"`, `"content":`, `"parts":[{"text":`, `"}`, `"}]}`)
	s := newServer(t, Config{Budget: testBudget})
	call[done](t, s, `{"op":"append","conversation":"c","messages":[%s]}`, asGemini.Replace(strings.Join(history(50)[:99], ",")))
	view := call[viewResult](t, s, `{"op":"view","conversation":"c","system":{"parts":[{"text":"Be brief."}]}}`)
	if !view.Refolded || view.Tokens > testBudget {
		t.Fatalf("got %+v", view)
	}
	for _, m := range view.Messages {
		if !strings.Contains(string(m), `"parts":[{"text":`) {
			t.Errorf("%s is not Gemini's", m)
		}
	}
	got := call[callResult](t, s, `{"op":"call","handle":%q,"name":"pleat_search","arguments":{"query":"widget7"}}`, view.Handle)
	if !strings.Contains(got.Text, "It defines widget7.") {
		t.Errorf("got %+v", got)
	}
}
