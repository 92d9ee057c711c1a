package pleat_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/fake"
)

// The docs show the bodies of these functions.

func withClient(ctx context.Context, use func(*http.Client) error) error {
	engine, err := pleat.Open(ctx, pleat.Config{}) // a SQLite file in the user's data folder
	if err != nil {
		return err
	}
	defer func() { _ = engine.Close() }()
	client := &http.Client{Transport: engine.Transport(pleat.TransportOptions{SummarizerModel: "same", Recall: true})}
	return use(client)
}

func foldAndSend(ctx context.Context, engine *pleat.Engine, history []json.RawMessage, send func([]json.RawMessage) int) error {
	model, system, tools := "some-model", json.RawMessage(`"Be brief."`), json.RawMessage(`[]`)
	view, err := engine.Fold(ctx, history, pleat.Options{Budget: 100_000, Model: model, System: system, Tools: tools})
	if err != nil {
		return err
	}
	inputTokens := send(view.Messages)
	return view.Report(ctx, pleat.Usage{Input: inputTokens})
}

func appendAndView(ctx context.Context, engine *pleat.Engine, messages []json.RawMessage) (*pleat.View, error) {
	conversation := engine.Conversation("ticket-4711")
	if err := conversation.Append(ctx, messages...); err != nil {
		return nil, err
	}
	return conversation.View(ctx, pleat.Options{Budget: 100_000})
}

func TestManualTransport(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	provider := httptest.NewServer(fake.New(fake.Config{}))
	defer provider.Close()
	err := withClient(t.Context(), func(client *http.Client) error {
		body := strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"Hello."}]}`)
		response, err := client.Post(provider.URL+fake.Chat.Path(), "application/json", body)
		if err != nil {
			return err
		}
		if action := response.Header.Get("Pleat-Action"); response.StatusCode != http.StatusOK || action != "unchanged" {
			t.Errorf("got %s, %q", response.Status, action)
		}
		return response.Body.Close()
	})
	if err != nil {
		t.Error(err)
	}
}

func TestManualLoops(t *testing.T) {
	engine, err := pleat.Open(t.Context(), pleat.Config{Store: ":memory:"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = engine.Close() }()
	history, sent := longHistory(), 0
	err = foldAndSend(t.Context(), engine, history, func(view []json.RawMessage) int {
		sent = len(view)
		return 7000
	})
	if err != nil || sent != len(history) {
		t.Errorf("sent %d of %d messages that fit: %v", sent, len(history), err)
	}
	if view, err := appendAndView(t.Context(), engine, history); err != nil || len(view.Messages) != len(history) {
		t.Errorf("got %v, %v", view, err)
	}
}
