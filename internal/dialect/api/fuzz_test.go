package api_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/lab/messagetest"
)

func FuzzReadFailure(f *testing.F) {
	donors := []string{`[{"error":{"type":"exceed_context_size_error","n_ctx":-1,"n_prompt_tokens":9,"metadata":{"raw":"\"\\\"\\\"\""}}}]`}
	for message := range api.Wordings {
		donors = append(donors, string(dialect.Of(dialect.Chat).WriteProblem(api.Problem{Message: message})))
	}
	slices.Sort(donors)
	for _, body := range donors {
		f.Add(body, []byte{})
	}
	grafter := messagetest.NewGrafter(donors...)
	f.Fuzz(func(t *testing.T, stock string, script []byte) {
		body := grafter.Edit(stock, script)
		got := api.ReadFailure([]byte(body))
		if min(got.Tokens, got.Limit) < 0 || max(got.Tokens, got.Limit) > api.MaxTokens || got.Cause != api.Overflow && got.Tokens+got.Limit > 0 ||
			len(got.Message) > api.WordingBytes || !utf8.ValidString(got.Message) {
			t.Fatalf("%q reads as %+v", body, got)
		}
		// A gateway quotes the provider's body within its own.
		quoted, _ := json.Marshal(body)
		if relayed := api.ReadFailure([]byte(`{"error":{"metadata":{"raw":` + string(quoted) + `}}}`)); utf8.ValidString(body) &&
			strings.Count(body, "{")+strings.Count(body, "[") < api.MaxErrorDepth/2 && *relayed != *got {
			t.Fatalf("%q reads as %+v, but through a gateway as %+v", body, got, relayed)
		}
	})
}

func FuzzLooksLikeCall(f *testing.F) {
	f.Add("/model/m/Converse-Stream/", []byte(`{"input":[{"role":`))
	f.Add("/secret-key/x", []byte(`{"messages" : [`))
	f.Fuzz(func(t *testing.T, path string, head []byte) {
		// The kind is logged, and a path may hold a key.
		kind, isCall := api.LooksLikeCall(path, head)
		if other, _ := api.LooksLikeCall("/secret-key"+path, head); len(kind) > 64 || strings.HasPrefix(path, "/") && other != kind {
			t.Fatalf("%q is of the kind %q, and behind a key %q", path, kind, other)
		}
		if _, longer := api.LooksLikeCall(path, append(head, '}')); isCall && !longer {
			t.Fatalf("more of %q is no call", head)
		}
	})
}
