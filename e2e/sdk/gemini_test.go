package sdk

import (
	"context"
	"net/http"

	"google.golang.org/genai"

	"github.com/pleat/pleat/internal/lab/fake"
)

var (
	onGeminiAPI    = genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: key}
	geminiOnVertex = genai.ClientConfig{
		Backend: genai.BackendVertexAI, Project: "project", Location: "us-central1",
		HTTPOptions: genai.HTTPOptions{Headers: http.Header{"Authorization": {"Bearer " + key}}},
	}
)

// geminiAgent leaves the history to the SDK's chat, which keeps each chunk of a stream as a message.
func geminiAgent(platform genai.ClientConfig) agent {
	return func(url string, client *http.Client, stream bool) step {
		config := platform
		config.HTTPClient, config.HTTPOptions.BaseURL = client, url // given a client, it looks for no credentials
		chat, failure := newGeminiChat(&config)
		next := genai.NewPartFromText(task)
		return func(ctx context.Context, result string) (said string, err error) {
			if failure != nil {
				return "", failure
			}
			parts, err := sendToGemini(ctx, chat, next, stream)
			if err != nil {
				return "", err
			}
			var tools []string
			for _, part := range parts {
				if call := part.FunctionCall; call != nil {
					tools = append(tools, call.Name)
					next = &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: call.ID, Name: call.Name, Response: map[string]any{"output": result}}}
				} else if !part.Thought {
					said += part.Text
				}
			}
			return said, onlyReads(tools)
		}
	}
}

func newGeminiChat(config *genai.ClientConfig) (*genai.Chat, error) {
	sdk, err := genai.NewClient(context.Background(), config)
	if err != nil {
		return nil, err
	}
	tools := []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: "read"}}}}
	return sdk.Chats.Create(context.Background(), fake.DefaultModel, &genai.GenerateContentConfig{MaxOutputTokens: 500, Tools: tools}, nil)
}

// sendToGemini returns the parts of the reply.
func sendToGemini(ctx context.Context, chat *genai.Chat, part *genai.Part, stream bool) (parts []*genai.Part, _ error) {
	if !stream {
		reply, err := chat.Send(ctx, part)
		if err != nil {
			return nil, err
		}
		return reply.Candidates[0].Content.Parts, nil
	}
	for chunk, err := range chat.SendStream(ctx, part) {
		if err != nil {
			return nil, err
		}
		parts = append(parts, chunk.Candidates[0].Content.Parts...)
	}
	return parts, nil
}
