package dialect_test

import (
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
)

func TestProbes(t *testing.T) {
	for _, c := range []struct {
		model, path, body string
		want              int
	}{
		{"a/b?c", "/v1/models/a%2Fb%3Fc", `{"id":"dated","max_input_tokens":200000,"max_tokens":64000}`, 200000},
		{"m", "/v1/models", `{"data":[{"id":"other","max_model_len":1},{"id":"m","max_model_len":32768}]}`, 32768},
		{"m:nitro", "/v1/models", `{"data":[{"id":"m","context_length":9000,"top_provider":{"context_length":8000}}]}`, 8000},
		{"m", "/v1/models", `{"data":[{"id":"m","context_length":9000,"top_provider":{"context_length":null}}]}`, 9000},
		{"m", "/v1/models", `{"data":[{"id":"m","context_window":1000000}]}`, 1000000},
		{"m", "/v1/models", `{"data":[{"id":"m","meta":{"n_ctx_train":131072}}]}`, 0},
		{"m", "/props", `{"default_generation_settings":{"n_ctx":4096}}`, 4096},
		{"m", "/api/ps", `{"models":[{"name":"m:latest","context_length":4096}]}`, 4096},
		{"m", "/api/ps", `<html>`, 0},
	} {
		got := -1
		for _, probe := range dialect.Probes("h", api.Route{Format: dialect.Anthropic, Base: "/v1"}, c.model) {
			if probe.Path == c.path {
				got, _ = probe.Read([]byte(c.body))
			}
		}
		if got != c.want {
			t.Errorf("%s at %s: got %d, want %d", c.body, c.path, got, c.want)
		}
	}
}
