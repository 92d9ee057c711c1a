package fake

import (
	"fmt"
	"net/http"
)

// This file has what llama.cpp 9222, Ollama 0.24.0 and LiteLLM 1.82.6 were seen
// to do in e2e/servers, where it differs from the vendors.

// truncated returns the size of a request once Ollama has dropped its oldest
// messages. It keeps the system messages and the last one, and cuts even those.
func (p *Provider) truncated(c *Call, limit int) int {
	tokens := p.layout.tokens()
	for _, m := range c.Messages[:max(len(c.Messages)-1, 0)] {
		if m.Role == System || p.scale(tokens) <= limit {
			continue
		}
		for _, b := range m.Blocks {
			tokens -= b.Tokens
		}
	}
	return min(p.scale(tokens), limit)
}

// reported returns a call's usage as its server tells it.
func (c *Call) reported() Usage {
	u := c.Usage
	switch {
	case c.dialect == Ollama:
		u.CacheRead, u.CacheWrite = 0, 0
	case c.dialect == LiteLLM && c.API == Anthropic && c.Stream:
		u = Usage{Input: u.Input - u.CacheRead, Output: u.Output}
	}
	return u
}

// streamUsage returns the usage at the start and at the end of a Messages stream.
func (d Dialect) streamUsage(u *wireUsage) (start, end *wireUsage) {
	switch d {
	case Ollama:
		// It starts with an estimate from the text's length, which was two thirds of the count.
		return &wireUsage{Input: new(*u.Input * 2 / 3), Output: new(0)}, &wireUsage{Input: u.Input, Output: u.Output}
	case LiteLLM:
		return &wireUsage{Input: new(0), Output: new(0), CacheRead: new(0), CacheWrite: new(0)}, &wireUsage{Input: u.Input, Output: u.Output}
	}
	start = new(*u)
	start.Output = new(min(1, *u.Output))
	return start, &wireUsage{Output: u.Output}
}

// opensWithBlank reports whether a Messages stream has an empty text block before its first call.
func (c *Call) opensWithBlank() bool {
	return c.dialect == LiteLLM && len(c.Reply.Blocks) > 0 && c.Reply.Blocks[0].Kind == ToolCall
}

// numbersEvents reports whether a Responses stream has sequence numbers and indexes.
func (d Dialect) numbersEvents() bool { return d != LlamaCPP && d != LiteLLM }

// relayed returns llama.cpp's refusal as LiteLLM passes it on, quoted in a sentence.
func relayed(model string, p *Problem) *Problem {
	quoted := marshal(&wireReply{Error: p.wire(Chat)})
	message := fmt.Sprintf("litellm.BadRequestError: Hosted_vllmException - %s. Received Model Group=%s", quoted, model)
	return refuse(p.Verdict, "%s", message).as(http.StatusBadRequest, "", "400")
}

// A wireDeployment is an entry of LiteLLM's /v1/model/info.
type wireDeployment struct {
	Name string    `json:"model_name"`
	Info wireModel `json:"model_info"`
}

type wireDeployments struct {
	Data []wireDeployment `json:"data"`
}
