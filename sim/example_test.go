package sim_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/sim"
)

// In a test, call sim.Test(t, config, agent) in place of Run.
func Example() {
	// This agent resends all that has happened, and so outgrows its window.
	err := sim.Run(context.Background(), sim.Config{}, func(ctx context.Context, w *sim.World) error {
		return chatLoop(ctx, w, w.Transport, nil)
	})
	if failure, ok := errors.AsType[*sim.Failure](err); ok {
		fmt.Printf("alone: seed %d breaks %s\n", failure.Seed, failure.Invariant)
	}

	// This is the same one behind pleat.
	err = sim.Run(context.Background(), sim.Config{}, func(ctx context.Context, w *sim.World) error {
		engine, err := pleat.Open(ctx, pleat.Config{Store: ":memory:"})
		if err != nil {
			log.Fatal(err)
		}
		transport := engine.Transport(pleat.TransportOptions{Base: w.Transport, Budget: w.Window * 9 / 10})
		return errors.Join(chatLoop(ctx, w, transport, nil), engine.Close())
	})
	fmt.Println("behind pleat:", err)
	// Output:
	// alone: seed 1 breaks fits
	// behind pleat: <nil>
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	CallID  string `json:"tool_call_id,omitempty"`
	Calls   []struct {
		ID       string          `json:"id"`
		Type     string          `json:"type"`
		Function json.RawMessage `json:"function"`
	} `json:"tool_calls,omitempty"`
}

// chatLoop is a small agent on Chat Completions. compact, unless nil, is its own way to stay small.
func chatLoop(ctx context.Context, w *sim.World, transport http.RoundTripper, compact func([]message) []message) error {
	history := []message{{Role: "system", Content: "You run checks."}, {Role: "user", Content: w.Task}}
	for {
		if compact != nil {
			history = compact(history)
		}
		reply, err := complete(ctx, transport, history)
		for try := 0; err != nil && try < 3; try++ {
			w.Sleep(time.Second << try)
			reply, err = complete(ctx, transport, history)
		}
		if err != nil || len(reply.Calls) == 0 {
			return err
		}
		history = append(history, reply)
		for _, call := range reply.Calls {
			stdout, stderr, _ := w.Tool(call.ID)
			history = append(history, message{Role: "tool", CallID: call.ID, Content: stdout + stderr})
		}
	}
}

func complete(ctx context.Context, transport http.RoundTripper, history []message) (message, error) {
	messages, err := json.Marshal(history)
	if err != nil {
		return message{}, err
	}
	body := fmt.Appendf(nil, `{"model":"any","tools":[{"type":"function","function":{"name":"shell"}}],"messages":%s}`, messages)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://provider.invalid/v1/chat/completions", bytes.NewReader(body))
	if err != nil {
		return message{}, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return message{}, err
	}
	var answer struct{ Choices []struct{ Message message } }
	if err := errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close()); err != nil || len(answer.Choices) == 0 {
		return message{}, errors.Join(errors.New(response.Status), err)
	}
	return answer.Choices[0].Message, nil
}
