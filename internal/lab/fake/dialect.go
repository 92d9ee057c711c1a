package fake

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// A Dialect is a server that imitates the vendors' APIs, with rules of its own.
// None but Vendor binds thinking to its history.
type Dialect string

// The dialects.
const (
	Vendor     Dialect = ""           // Anthropic and OpenAI themselves
	VLLM       Dialect = "vllm"       // the output cap counts against the window
	LlamaCPP   Dialect = "llama.cpp"  // tells its window on /props
	Ollama     Dialect = "ollama"     // truncates a long history silently
	LiteLLM    Dialect = "litellm"    // stands in front of llama.cpp
	OpenRouter Dialect = "openrouter" // the output cap counts against the window
	DeepSeek   Dialect = "deepseek"   // likewise, and replies must keep their thinking
	Gemini     Dialect = "gemini"     // calls of the current turn must keep their signatures
)

// Dialects lists every dialect.
var Dialects = []Dialect{Vendor, VLLM, LlamaCPP, Ollama, LiteLLM, OpenRouter, DeepSeek, Gemini}

func (p *Provider) checkWindow(c *Call) {
	d, limit, needed := p.cfg.Dialect, p.window(c.Model), c.Usage.Input
	if d == VLLM || d == OpenRouter || d == DeepSeek {
		needed += c.MaxOutput
	}
	if needed <= limit {
		return
	}
	problem := d.overflow(c.Request, c.Usage.Input, limit)
	if d == Ollama {
		problem.Tolerated, c.Usage.Input = true, p.truncated(c, limit)
	} else if c.params.Truncation == "auto" {
		problem.Tolerated, c.Usage.Input = true, limit
	}
	c.note(problem)
}

// overflow words the error for a request of so many input tokens.
func (d Dialect) overflow(r *Request, tokens, limit int) *Problem {
	const badRequest, openAIType, openAICode = http.StatusBadRequest, "invalid_request_error", "context_length_exceeded"
	var p *Problem
	switch out := r.MaxOutput; {
	case d == VLLM:
		p = refuse(Overflow, "This model's maximum context length is %d tokens. However, you requested %d output tokens and your prompt "+
			"contains at least %d input tokens, for a total of at least %d tokens. Please reduce the length of the input prompt or the "+
			"number of requested output tokens.", limit, out, limit-out+1, limit+1).as(badRequest, "BadRequestError", "400")
	case d == LlamaCPP:
		p = refuse(Overflow, "request (%d tokens) exceeds the available context size (%d tokens), try increasing it", tokens, limit).
			as(badRequest, llamaOverflow, "400")
	case d == LiteLLM:
		p = relayed(r.Model, LlamaCPP.overflow(r, tokens, limit))
	case d == Ollama:
		p = refuse(Overflow, "the prompt is longer than the context length currently available to the model; shorten the prompt")
	case d == OpenRouter:
		p = refuse(Overflow, "This endpoint's maximum context length is %d tokens. However, you requested about %d tokens "+
			"(%d of text input, %d in the output). Please reduce the length of either one.", limit, tokens+out, tokens, out).as(badRequest, "", "400")
	case d == DeepSeek:
		p = refuse(Overflow, "This model's maximum context length is %d tokens. However, you requested %d tokens (%d in the messages, "+
			"%d in the completion). Please reduce the length of the messages or completion.", limit, tokens+out, tokens, out).
			as(badRequest, openAIType, openAIType)
	case d == Gemini, r.API == Google:
		p = refuse(Overflow, "The input token count (%d) exceeds the maximum number of tokens allowed (%d).", tokens, limit).as(badRequest, "", "400")
	case r.API == Anthropic:
		p = refuse(Overflow, "prompt is too long: %d tokens > %d maximum", tokens, limit)
	case r.API == Chat:
		p = refuse(Overflow, "This model's maximum context length is %d tokens. However, your messages resulted in %d tokens. "+
			"Please reduce the length of the messages.", limit, tokens).as(badRequest, openAIType, openAICode).at("messages")
	default:
		p = refuse(Overflow, "Your input exceeds the context window of this model. Please adjust your input and try again.").
			as(badRequest, openAIType, openAICode).at("input")
	}
	p.tokens, p.limit = tokens, limit
	return p
}

const llamaOverflow = "exceed_context_size_error"

func (p *Provider) checkDialect(c *Call) {
	switch p.cfg.Dialect {
	case DeepSeek:
		c.note(checkDeepSeek(c.Request))
	case Gemini:
		c.note(checkGemini(c.Request, p.cfg.Foreign))
	}
	if p.cfg.StrictTemplate && c.API == Chat {
		c.note(checkTemplate(c.Request))
	}
}

func checkDeepSeek(r *Request) *Problem {
	if len(r.Tools) == 0 || r.API == Responses || r.params.Thinking.Type == "disabled" {
		return nil
	}
	for _, m := range r.Messages {
		if m.Role == Assistant && !m.has(Thinking) {
			field := "reasoning_content"
			if r.API == Anthropic {
				field = "content[].thinking"
			}
			return refuse(BadThinking, "The `%s` in the thinking mode must be passed back to the API.", field)
		}
	}
	return nil
}

func checkGemini(r *Request, foreign bool) *Problem {
	if r.API != Chat {
		return nil
	}
	currentTurn := true
	for n, m := range slices.Backward(r.Messages) {
		currentTurn = currentTurn && m.Role != User
		calls := m.Calls()
		switch {
		case len(calls) == 0:
		case n == 0 || r.Messages[n-1].Role != User && r.Messages[n-1].Role != ToolRole:
			return refuse(BrokenPair, "Please ensure that function call turn comes immediately after a user turn or after a function response turn.")
		case !currentTurn:
		case calls[0].Signature == "":
			return refuse(BadThinking, "Function call is missing a thought_signature in functionCall parts.")
		case !foreign && openSeal(calls[0].Signature).id == 0:
			return refuse(BadThinking, "Corrupted thought signature.")
		}
	}
	return nil
}

// checkTemplate lets a tool result be followed by either role.
func checkTemplate(r *Request) *Problem {
	previous := Assistant
	for n, m := range r.Messages {
		switch {
		case m.Role == System && n > 0:
			return refuse(Malformed, "System message must be at the beginning.")
		case m.Role == System:
			continue
		case m.Role == previous && m.Role != ToolRole:
			return refuse(Malformed, "Conversation roles must alternate user/assistant/user/assistant/...")
		}
		previous = m.Role
	}
	return nil
}

// DefaultModel is the model that discovery lists when Config.Windows names none.
const DefaultModel = "fake-model"

const modelOutputTokens = 8192

type wireModel struct {
	ID             string `json:"id,omitzero"`
	Object         string `json:"object,omitzero"`
	Type           string `json:"type,omitzero"`
	Name           string `json:"name,omitzero"`
	Model          string `json:"model,omitzero"`
	MaxInputTokens int    `json:"max_input_tokens,omitzero"`
	MaxTokens      int    `json:"max_tokens,omitzero"`
	MaxModelLen    int    `json:"max_model_len,omitzero"`
	ContextLength  int    `json:"context_length,omitzero"`
	ContextWindow  int    `json:"context_window,omitzero"`
	Meta           struct {
		Context int `json:"n_ctx"`
	} `json:"meta,omitzero"`
}

type wireModels struct {
	Object   string      `json:"object,omitzero"`
	Data     []wireModel `json:"data,omitzero"`
	Loaded   []wireModel `json:"models,omitzero"`
	Settings struct {
		Context int `json:"n_ctx"`
	} `json:"default_generation_settings,omitzero"`
}

// discover answers the routes that describe models. It returns nil for any other.
func (p *Provider) discover(r *http.Request) any {
	if r.Method != http.MethodGet {
		return nil
	}
	if _, name, ok := strings.Cut(r.URL.Path, "/models/"); ok && strings.Contains(r.URL.Path, "/v1beta/") {
		if p.cfg.HideWindow || r.URL.Query().Has("alt") {
			return googleModel{Name: "models/" + name}
		}
		return googleModel{"models/" + name, p.window(name), modelOutputTokens}
	} else if ok {
		return p.describe(r, name)
	}
	names := slices.Sorted(maps.Keys(p.cfg.Windows))
	if len(names) == 0 {
		names = []string{DefaultModel}
	}
	var list wireModels
	switch d := p.cfg.Dialect; {
	case strings.HasSuffix(r.URL.Path, "/models"):
		list.Object = "list"
		for _, name := range names {
			list.Data = append(list.Data, p.describe(r, name))
		}
	case p.cfg.HideWindow:
		return nil
	case d == LlamaCPP && r.URL.Path == "/props":
		list.Settings.Context = p.cfg.Window
	case d == LiteLLM && r.URL.Path == "/v1/model/info":
		var deployments wireDeployments
		for _, name := range names {
			deployments.Data = append(deployments.Data, wireDeployment{name, wireModel{MaxInputTokens: p.window(name)}})
		}
		return deployments
	case d == Ollama && r.URL.Path == "/api/ps":
		list.Loaded = []wireModel{}
		if !p.loaded.Load() {
			break
		}
		for _, name := range names {
			list.Loaded = append(list.Loaded, wireModel{Name: name, Model: name, ContextLength: p.window(name)})
		}
	default:
		return nil
	}
	return list
}

func (p *Provider) describe(r *http.Request, name string) wireModel {
	m := wireModel{ID: name, Object: "model"}
	switch d, window := p.cfg.Dialect, p.window(name); {
	case p.cfg.HideWindow:
	case d == Vendor && r.Header.Get("Anthropic-Version") != "":
		m = wireModel{ID: name, Type: "model", MaxInputTokens: window, MaxTokens: modelOutputTokens}
	case d == LlamaCPP:
		m.Meta.Context = window
	case d == VLLM:
		m.MaxModelLen = window
	case d == OpenRouter:
		m.ContextLength = window
	case d == DeepSeek:
		m.ContextWindow = window
	}
	return m
}
