package pleat_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/pleat/pleat"
)

func message(role, text string) json.RawMessage {
	raw, err := json.Marshal(struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}{role, text})
	if err != nil {
		log.Fatal(err)
	}
	return raw
}

// longHistory stands for what an agent has piled up.
func longHistory() []json.RawMessage {
	history := []json.RawMessage{message("user", "Rename the billing tables.")}
	for i := range 100 {
		history = append(history,
			message("assistant", strings.Repeat(fmt.Sprintf("Table %d is renamed and its tests pass. ", i), 5)),
			message("user", "Go on."))
	}
	return history
}

// An agent that keeps its own history folds it before each request.
func ExampleEngine_Fold() {
	ctx := context.Background()
	engine, err := pleat.Open(ctx, pleat.Config{Store: ":memory:"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = engine.Close() }()

	view, err := engine.Fold(ctx, longHistory(), pleat.Options{Budget: 2000})
	if err != nil {
		log.Fatal(err)
	}
	// Send view.Messages to the model.
	fmt.Println("the history fits:", view.HistoryTokens <= 2000)
	fmt.Println("the view fits:", view.Tokens <= 2000)
	fmt.Println("it ends with:", string(view.Messages[len(view.Messages)-1]))
	// Output:
	// the history fits: false
	// the view fits: true
	// it ends with: {"role":"user","content":"Go on."}
}

// An agent that leaves its history to pleat appends, takes a view and reports usage.
func ExampleConversation() {
	ctx := context.Background()
	engine, err := pleat.Open(ctx, pleat.Config{Store: ":memory:"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = engine.Close() }()

	conversation, largest := engine.Conversation("billing"), 0
	for _, m := range longHistory() {
		if err := conversation.Append(ctx, m); err != nil {
			log.Fatal(err)
		}
		view, err := conversation.View(ctx, pleat.Options{Budget: 2000, Model: "my-model"})
		if err != nil {
			log.Fatal(err)
		}
		// Send view.Messages to the model, and pass on the usage that it reports.
		if err := view.Report(ctx, pleat.Usage{Input: view.Tokens}); err != nil {
			log.Fatal(err)
		}
		largest = max(largest, view.Tokens)
	}
	fmt.Println("every view fits:", largest <= 2000)
	// Output: every view fits: true
}

// headline stands for a call to a model.
type headline struct{}

func (headline) Summarize(_ context.Context, r pleat.SummaryRequest) (string, error) {
	return fmt.Sprintf("More tables were renamed (level %d).", r.Level), nil
}

func ExampleSummarizer() {
	ctx := context.Background()
	engine, err := pleat.Open(ctx, pleat.Config{Store: ":memory:", Summarizer: headline{}, Wait: true})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = engine.Close() }()

	view, err := engine.Fold(ctx, longHistory(), pleat.Options{Budget: 2000})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(string(view.Messages[0]), "More tables were renamed"))
	// Output: true
}

func ExampleTooLargeError() {
	ctx := context.Background()
	engine, err := pleat.Open(ctx, pleat.Config{Store: ":memory:"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = engine.Close() }()

	history := []json.RawMessage{message("system", strings.Repeat("Be brief. ", 100)), message("user", "Hello.")}
	_, err = engine.Fold(ctx, history, pleat.Options{Budget: 200})
	if tooLarge, ok := errors.AsType[*pleat.TooLargeError](err); ok {
		fmt.Println(tooLarge.Needed, "tokens are needed, and the system prompt takes", tooLarge.Fixed)
	}
	// Output: 309 tokens are needed, and the system prompt takes 304
}
