package api

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/message"
)

const anthropicVersionHeader = "Anthropic-Version"

// Authorize returns the headers of a request that pleat makes with its own key,
// which may be empty.
func Authorize(format message.Format, key string) http.Header {
	header := http.Header{}
	name, value := "Authorization", "Bearer "+key
	if format == message.Anthropic {
		header.Set(anthropicVersionHeader, "2023-06-01")
		name, value = "X-Api-Key", key
	}
	if key != "" {
		header.Set(name, value)
	}
	return header
}

// Borrow returns the headers of a request that pleat makes in a caller's name.
// Gateways take credentials under any name, so all are kept but those that
// describe the caller's own request.
func Borrow(caller http.Header) http.Header {
	header := caller.Clone()
	for name := range header {
		lower := strings.ToLower(name)
		if strings.HasPrefix(lower, "content-") || strings.HasPrefix(lower, "accept") || strings.HasPrefix(lower, "x-stainless-") ||
			strings.HasPrefix(lower, "x-codex-") || strings.HasSuffix(lower, "idempotency-key") || strings.HasSuffix(lower, "request-id") ||
			lower == "expect" {
			delete(header, name)
		}
	}
	return header
}

// A Prompt is a request for one piece of text. It sets nothing that a model
// might refuse: no temperature, no thinking, no tools.
type Prompt struct {
	Model, System, User string
	OutputCap           int
	// CapField is the field for OutputCap that a Chat server is known to take, if any.
	CapField string
}

type promptMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// refusesMaxTokens matches the models that take only max_completion_tokens,
// which many compatible servers ignore.
var refusesMaxTokens = regexp.MustCompile(`^(o\d|gpt-([5-9]|\d\d\b))`)

// Body returns the prompt as a request that is neither streamed nor stored.
func (p Prompt) Body(format message.Format) []byte {
	body := struct {
		Model               string          `json:"model"`
		MaxTokens           int             `json:"max_tokens,omitzero"`
		MaxCompletionTokens int             `json:"max_completion_tokens,omitzero"`
		MaxOutputTokens     int             `json:"max_output_tokens,omitzero"`
		Store               *bool           `json:"store,omitzero"`
		System              string          `json:"system,omitzero"`
		Instructions        string          `json:"instructions,omitzero"`
		Messages            []promptMessage `json:"messages,omitzero"`
		Input               []promptMessage `json:"input,omitzero"`
	}{Model: p.Model}
	user := promptMessage{"user", p.User}
	switch format {
	case message.Anthropic:
		body.MaxTokens, body.System, body.Messages = p.OutputCap, p.System, []promptMessage{user}
	case message.Responses:
		body.MaxOutputTokens, body.Store, body.Instructions, body.Input = p.OutputCap, new(false), p.System, []promptMessage{user}
	default:
		body.Messages = []promptMessage{{"system", p.System}, user}
		if p.CapField == maxCompletionTokensField || refusesMaxTokens.MatchString(p.Model) {
			body.MaxCompletionTokens = p.OutputCap
		} else {
			body.MaxTokens = p.OutputCap
		}
	}
	return encode(body)
}

// An Answer is the reply to a Prompt.
type Answer struct {
	Text string
	// CutOff is set if the model was stopped before it had finished.
	CutOff  bool
	Refused bool
	// Reasoned is set if the model spent part of the output cap on thinking.
	Reasoned bool
}

type answerPart struct {
	Type    string         `json:"type"`
	Text    string         `json:"text"`
	Content jsontext.Value `json:"content"`
}

type answerFields struct {
	Content    jsontext.Value `json:"content"`
	StopReason string         `json:"stop_reason"`

	Output     jsontext.Value `json:"output"`
	Status     string         `json:"status"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`

	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Message      struct {
			Content          jsontext.Value `json:"content"`
			Refusal          string         `json:"refusal"`
			Reasoning        string         `json:"reasoning"`
			ReasoningContent string         `json:"reasoning_content"`
		} `json:"message"`
	} `json:"choices"`
	Usage struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Total      int `json:"total_tokens"`
		Details    struct {
			Reasoning int `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
	} `json:"usage"`
}

// ReadAnswer reads a whole reply from any of the APIs.
func ReadAnswer(body []byte) Answer {
	var a Answer
	reply := decode[answerFields](body)
	a.add(reply.Content)
	for _, item := range decode[[]answerPart](reply.Output) {
		if item.Type == "reasoning" {
			a.Reasoned = true
		} else {
			a.add(item.Content)
		}
	}
	stop := reply.StopReason + reply.Incomplete.Reason
	if len(reply.Choices) > 0 {
		choice, usage := reply.Choices[0], reply.Usage
		a.add(choice.Message.Content)
		stop, a.Refused = choice.FinishReason, a.Refused || choice.Message.Refusal != ""
		// Gemini's thinking shows only as a gap in the total.
		a.Reasoned = a.Reasoned || choice.Message.Reasoning+choice.Message.ReasoningContent != "" ||
			usage.Details.Reasoning > 0 || usage.Total > usage.Prompt+usage.Completion
	}
	switch stop {
	case "refusal", "content_filter":
		a.Refused = true
	case "max_tokens", "length", "model_context_window_exceeded", "pause_turn":
		a.CutOff = true
	default:
		a.CutOff = reply.Status == "incomplete"
	}
	// Local servers may leave a model's thinking in its text.
	if a.Text = strings.TrimSpace(a.Text); strings.HasPrefix(a.Text, "<think>") {
		_, after, _ := strings.Cut(a.Text, "</think>")
		a.Text, a.Reasoned = strings.TrimSpace(after), true
	}
	return a
}

// add reads content, which is a string or a list of parts.
func (a *Answer) add(content jsontext.Value) {
	a.Text += decode[string](content)
	for _, part := range decode[[]answerPart](content) {
		switch part.Type {
		case "text", "output_text":
			a.Text += part.Text
		case "refusal":
			a.Refused = true
		case "thinking", "redacted_thinking":
			a.Reasoned = true
		}
	}
}
