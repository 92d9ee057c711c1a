package pleat_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/pleat/pleat"
)

// This hook keeps the task and the last exchange once the budget is reached.
func ExampleHook() {
	trim := func(_ context.Context, r pleat.HookRequest) ([]json.RawMessage, error) {
		if r.Tokens <= r.Budget || len(r.Messages) <= 3 {
			return nil, nil // pass it through
		}
		return append(r.Messages[:1], r.Messages[len(r.Messages)-2:]...), nil
	}

	ctx := context.Background()
	engine, err := pleat.Open(ctx, pleat.Config{Store: ":memory:", Hooks: []pleat.Hook{trim}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = engine.Close() }()

	history := append([]json.RawMessage{message("system", "Be brief.")}, longHistory()...)
	view, err := engine.Fold(ctx, history, pleat.Options{Budget: 2000})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range view.Messages {
		fmt.Printf("%.54s\n", m)
	}
	// Output:
	// {"role":"system","content":"Be brief."}
	// {"role":"user","content":"Rename the billing tables."}
	// {"role":"assistant","content":"Table 99 is renamed and
	// {"role":"user","content":"Go on."}
}

func foldWith(t *testing.T, c pleat.Config) error {
	t.Helper()
	c.Store = ":memory:"
	engine, err := pleat.Open(t.Context(), c)
	if err != nil {
		return err
	}
	defer func() { _ = engine.Close() }()
	_, err = engine.Fold(t.Context(), longHistory(), pleat.Options{Budget: 2000})
	return err
}

func TestHookErrorsAreTyped(t *testing.T) {
	failure := errors.New("no luck")
	for name, c := range map[string]struct {
		messages []json.RawMessage
		err      error
	}{
		"failed":   {nil, failure},
		"empty":    {[]json.RawMessage{}, nil},
		"not JSON": {[]json.RawMessage{[]byte("{")}, nil},
	} {
		hook := func(context.Context, pleat.HookRequest) ([]json.RawMessage, error) { return c.messages, c.err }
		err := foldWith(t, pleat.Config{Hooks: []pleat.Hook{hook}})
		if e, ok := errors.AsType[*pleat.HookError](err); !ok || (e.Fault == "") != (c.err != nil) || errors.Is(err, failure) != (c.err != nil) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if err := foldWith(t, pleat.Config{Hooks: []pleat.Hook{nil}}); !errors.Is(err, pleat.ErrInvalid) {
		t.Errorf("a nil hook: got %v", err)
	}
}

func TestStrategyErrors(t *testing.T) {
	err := foldWith(t, pleat.Config{Strategy: pleat.Tiered})
	if e, ok := errors.AsType[*pleat.ExhaustedError](err); !ok || e.Effective != 2000 || e.Estimate < 1900 {
		t.Errorf("a history without results to shorten: got %v", err)
	}
	if err := foldWith(t, pleat.Config{Strategy: "teired"}); err == nil || !strings.Contains(err.Error(), "choose pyramid or tiered") {
		t.Errorf("an unknown strategy: got %v", err)
	}
}
