// Package sdk tests pleat's Transport under the providers' own Go SDKs. It is a
// module of its own, so that pleat's users do not depend on them.
package sdk

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
)

const (
	key    = "test-key"
	task   = "Go through the reports."
	window = 6000
	steps  = 30
)

func TestMain(m *testing.M) {
	// The SDKs would take keys, URLs and headers from the environment.
	os.Clearenv()
	os.Exit(m.Run())
}

// A step makes one request, and appends the reply and this result for its call.
type step func(ctx context.Context, result string) error

func TestAgentsOutliveTheirWindow(t *testing.T) {
	for name, newAgent := range map[string]func(url string, client *http.Client, stream bool) step{
		"anthropic": anthropicAgent, "chat": chatAgent, "responses": responsesAgent,
	} {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", name, stream), func(t *testing.T) {
				// With no budget and no window to find, pleat has to learn it from an overflow.
				provider := fake.New(fake.Config{Window: window, HideWindow: true, Key: key, Model: agenttest.Model})
				server := httptest.NewServer(provider)
				defer server.Close()
				run := func(transport http.RoundTripper) error {
					next := newAgent(server.URL, &http.Client{Transport: transport}, stream)
					tool := agenttest.Agent{Name: name, ResultLines: 25}
					for i := range steps {
						if err := next(t.Context(), tool.Result(i)); err != nil {
							return fmt.Errorf("step %d: %w", i, err)
						}
					}
					return nil
				}
				if err := run(server.Client().Transport); err == nil || provider.Calls()[len(provider.Calls())-1].Verdict != fake.Overflow {
					t.Fatalf("without pleat: got %v, want an overflow", err)
				}
				direct := len(provider.Calls())

				engine, err := pleat.Open(t.Context(), pleat.Config{Store: ":memory:"})
				if err != nil {
					t.Fatal(err)
				}
				defer func() { _ = engine.Close() }()
				if err := run(engine.Transport(pleat.TransportOptions{Base: server.Client().Transport})); err != nil {
					t.Fatal(err)
				}
				calls := provider.Calls()[direct:]
				for _, call := range calls {
					if call.Verdict != fake.Overflow && call.Err() != nil || call.Stream != stream || !call.Contains(task) {
						t.Errorf("call %d: stream %t, task in view %t, problem %v", call.N, call.Stream, call.Contains(task), call.Err())
					}
				}
				if retries := len(calls) - steps; retries > 2 {
					t.Errorf("%d retries", retries)
				}
			})
		}
	}
}

func anthropicAgent(url string, client *http.Client, stream bool) step {
	sdk := anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL(url),
		anthropicoption.WithAPIKey(key), anthropicoption.WithHTTPClient(client), anthropicoption.WithMaxRetries(0))
	params := anthropic.MessageNewParams{
		Model: fake.DefaultModel, MaxTokens: 500,
		Tools:    []anthropic.ToolUnionParam{anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{Properties: struct{}{}}, "read")},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(task))},
	}
	return func(ctx context.Context, result string) (err error) {
		reply := new(anthropic.Message)
		if stream {
			events := sdk.Messages.NewStreaming(ctx, params)
			err = drain(events, func(event anthropic.MessageStreamEventUnion) error { return reply.Accumulate(event) })
		} else {
			reply, err = sdk.Messages.New(ctx, params)
		}
		if err != nil {
			return err
		}
		call := reply.Content[len(reply.Content)-1]
		params.Messages = append(params.Messages, reply.ToParam(), anthropic.NewUserMessage(anthropic.NewToolResultBlock(call.ID, result, false)))
		return nil
	}
}

func newOpenAI(url string, client *http.Client) openai.Client {
	return openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey(key), option.WithHTTPClient(client), option.WithMaxRetries(0))
}

func chatAgent(url string, client *http.Client, stream bool) step {
	sdk := newOpenAI(url, client)
	params := openai.ChatCompletionNewParams{
		Model:    fake.DefaultModel,
		Tools:    []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "read"})},
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(task)},
	}
	return func(ctx context.Context, result string) (err error) {
		var sum openai.ChatCompletionAccumulator
		reply := &sum.ChatCompletion
		if stream {
			err = drain(sdk.Chat.Completions.NewStreaming(ctx, params), func(chunk openai.ChatCompletionChunk) error {
				if !sum.AddChunk(chunk) {
					return fmt.Errorf("a chunk of another reply: %s", chunk.RawJSON())
				}
				return nil
			})
		} else {
			reply, err = sdk.Chat.Completions.New(ctx, params)
		}
		if err != nil {
			return err
		}
		message := reply.Choices[0].Message
		params.Messages = append(params.Messages, message.ToParam(), openai.ToolMessage(result, message.ToolCalls[0].ID))
		return nil
	}
}

func responsesAgent(url string, client *http.Client, stream bool) step {
	sdk := newOpenAI(url, client)
	input := responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(task, responses.EasyInputMessageRoleUser)}
	return func(ctx context.Context, result string) (err error) {
		params := responses.ResponseNewParams{
			Model: fake.DefaultModel, Store: openai.Bool(false),
			Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction("read", map[string]any{"type": "object"}, false)},
			Input: responses.ResponseNewParamsInputUnion{OfInputItemList: input},
		}
		var reply *responses.Response
		if stream {
			err = drain(sdk.Responses.NewStreaming(ctx, params), func(event responses.ResponseStreamEventUnion) error {
				if reply = &event.Response; event.Type == "error" || strings.HasSuffix(event.Type, ".failed") {
					return fmt.Errorf("the stream failed: %s", event.RawJSON())
				}
				return nil
			})
		} else {
			reply, err = sdk.Responses.New(ctx, params)
		}
		if err != nil {
			return err
		}
		reasoning, call := reply.Output[0].AsReasoning().ToParam(), reply.Output[1].AsFunctionCall().ToParam()
		output := responses.ResponseInputItemParamOfFunctionCallOutput(result)
		output.OfFunctionCallOutput.CallID = openai.String(reply.Output[1].CallID)
		input = append(input, responses.ResponseInputItemUnionParam{OfReasoning: &reasoning}, responses.ResponseInputItemUnionParam{OfFunctionCall: &call}, output)
		return nil
	}
}

// drain reads either SDK's stream to its end.
func drain[Event any](stream interface {
	Next() bool
	Current() Event
	Err() error
	Close() error
}, each func(Event) error) error {
	defer func() { _ = stream.Close() }()
	for stream.Next() {
		if err := each(stream.Current()); err != nil {
			return err
		}
	}
	return stream.Err()
}
