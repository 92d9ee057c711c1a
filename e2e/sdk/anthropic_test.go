package sdk

import (
	"context"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/vertex"
	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/pleat/pleat/internal/lab/fake"
)

func onAnthropic() option.RequestOption {
	return option.Join(option.WithoutEnvironmentDefaults(), option.WithAPIKey(key))
}

func onVertex() option.RequestOption {
	token := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: key})
	return vertex.WithCredentials(context.Background(), "us-east5", "project", &google.Credentials{TokenSource: token})
}

func onBedrock() option.RequestOption {
	return bedrock.WithConfig(aws.Config{Region: "us-east-1", BearerAuthTokenProvider: bedrock.NewStaticBearerTokenProvider(key)})
}

func anthropicAgent(platform func() option.RequestOption) agent {
	return func(url string, client *http.Client, stream bool) step {
		// Vertex wraps the client that precedes it, and each platform sets a URL that the next option replaces.
		return anthropicSteps(anthropic.NewClient(option.WithHTTPClient(client), platform(), option.WithBaseURL(url), option.WithMaxRetries(0)), stream)
	}
}

func anthropicSteps(sdk anthropic.Client, stream bool) step {
	params := anthropic.MessageNewParams{
		Model: fake.DefaultModel, MaxTokens: 500, CacheControl: anthropic.NewCacheControlEphemeralParam(),
		Tools:    []anthropic.ToolUnionParam{anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{Properties: struct{}{}}, "read")},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(task))},
	}
	return func(ctx context.Context, result string) (said string, err error) {
		reply := new(anthropic.Message)
		if stream {
			events := sdk.Messages.NewStreaming(ctx, params)
			err = drain(events, func(event anthropic.MessageStreamEventUnion) error { return reply.Accumulate(event) })
		} else {
			reply, err = sdk.Messages.New(ctx, params)
		}
		if err != nil {
			return "", err
		}
		call := reply.Content[len(reply.Content)-1]
		params.Messages = append(params.Messages, reply.ToParam(), anthropic.NewUserMessage(anthropic.NewToolResultBlock(call.ID, result, false)))
		var tools []string
		for _, block := range reply.Content {
			said += block.Text
			if block.Type == "tool_use" {
				tools = append(tools, block.Name)
			}
		}
		return said, onlyReads(tools)
	}
}
