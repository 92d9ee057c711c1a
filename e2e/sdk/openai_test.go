package sdk

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/pleat/pleat/internal/lab/fake"
)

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
	return func(ctx context.Context, result string) (said string, err error) {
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
			return "", err
		}
		message := reply.Choices[0].Message
		params.Messages = append(params.Messages, message.ToParam())
		var tools []string
		for _, call := range message.ToolCalls {
			tools = append(tools, call.Function.Name)
			params.Messages = append(params.Messages, openai.ToolMessage(result, call.ID))
		}
		return message.Content, onlyReads(tools)
	}
}

func responsesAgent(url string, client *http.Client, stream bool) step {
	sdk := newOpenAI(url, client)
	input := responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(task, responses.EasyInputMessageRoleUser)}
	return func(ctx context.Context, result string) (said string, err error) {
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
			return "", err
		}
		var tools []string
		for _, item := range reply.Output {
			switch item.Type {
			case "reasoning":
				input = append(input, responses.ResponseInputItemUnionParam{OfReasoning: new(item.AsReasoning().ToParam())})
			case "message":
				input = append(input, responses.ResponseInputItemUnionParam{OfOutputMessage: new(item.AsMessage().ToParam())})
			default:
				tools = append(tools, item.Name)
				output := responses.ResponseInputItemParamOfFunctionCallOutput(result)
				output.OfFunctionCallOutput.CallID = openai.String(item.CallID)
				input = append(input, responses.ResponseInputItemUnionParam{OfFunctionCall: new(item.AsFunctionCall().ToParam())}, output)
			}
		}
		return reply.OutputText(), onlyReads(tools)
	}
}
