package fake

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

func replyAnswer(c *Call) answer {
	var a answer
	switch reply := wholeReply(c); {
	case c.API == Google:
		a = googleAnswer(c)
	case !c.Stream:
		a = jsonAnswer(http.StatusOK, reply)
	case c.API == Anthropic:
		a = streamAnthropic(c, reply)
	case c.API == Chat:
		a = streamChat(c, reply)
	default:
		a = streamResponses(c, reply)
	}
	if c.Fault == BrokenStream {
		a.body, a.broken = a.body[:len(a.body)/2], true
	}
	return a
}

func responseID(c *Call) string { return "resp_" + c.id }

// wholeReply returns the reply as it is when not streamed.
func wholeReply(c *Call) wireReply {
	u, calls := c.reported(), c.Reply.has(ToolCall)
	r := wireReply{Model: c.Model, Transformations: transformations(c)}
	details := &cacheDetails{u.CacheRead, u.CacheWrite}
	switch c.API {
	case Anthropic:
		r.ID, r.Type, r.Role, r.StopReason = "msg_"+c.id, "message", "assistant", "end_turn"
		if calls {
			r.StopReason = "tool_use"
		}
		r.Content = Anthropic.parts(c.Reply)
		r.Usage = &wireUsage{Input: new(u.Input - u.CacheRead - u.CacheWrite), CacheRead: &u.CacheRead, CacheWrite: &u.CacheWrite, Output: &u.Output}
	case Chat:
		finish := "stop"
		if calls {
			finish = "tool_calls"
		}
		r.ID, r.Object, r.Created = "chatcmpl-"+c.id, "chat.completion", c.Time.Unix()
		r.Choices = []wireChoice{{Message: &chatMessages(c.Reply)[0], FinishReason: &finish}}
		r.Usage = &wireUsage{Prompt: &u.Input, Completion: &u.Output, Total: u.Input + u.Output, PromptDetails: details}
	case Responses:
		r.ID, r.Object, r.CreatedAt, r.Status = responseID(c), "response", c.Time.Unix(), "completed"
		r.Output = responsesItems(c.Reply)
		for i := range r.Output {
			if r.Output[i].Encrypted == "" {
				r.Output[i].Status = "completed"
			}
		}
		r.Usage = &wireUsage{Input: &u.Input, Output: &u.Output, Total: u.Input + u.Output, InputDetails: details, OutputDetails: &outputDetails{}}
	}
	if c.Fault == MissingUsage {
		r.Usage = nil
	}
	return r
}

func transformations(c *Call) (list []transformation) {
	for _, w := range c.withheld {
		switch {
		case c.API == Responses:
			list = append(list, transformation{Type: "reasoning", Action: "removed", ID: w.itemID, Reason: w.cause + "_mismatch"})
		case !hasBindingBeta(c.Request):
		case w.allowed:
			list = append(list, transformation{Type: "thinking_mismatch_allowed", Path: w.path, Reason: w.cause + "_binding_mismatch"})
		default:
			list = append(list, transformation{Type: "thinking_dropped", Path: w.path, Reason: w.cause + "_binding_mismatch"})
		}
	}
	return list
}

func refusalAnswer(c *Call, p *Problem) answer {
	// OpenAI measures a streamed response's input after it has sent the status.
	if c.API == Responses && c.Stream && p.code == "context_length_exceeded" {
		s := beginResponse(c.dialect, wireReply{ID: responseID(c), Object: "response", CreatedAt: c.Time.Unix(), Model: c.Model})
		return s.fail(p)
	}
	if p.Verdict == Overflow && (c.dialect == LlamaCPP || c.dialect == LiteLLM) {
		return errorAnswer(Chat, p) // on every API
	}
	return errorAnswer(c.API, p)
}

func errorAnswer(api API, p *Problem) answer {
	if api == Google {
		return jsonAnswer(p.status, p.google())
	}
	body := wireReply{Error: p.wire(api)}
	if api == Anthropic && p.status != http.StatusRequestEntityTooLarge {
		body.Type = "error"
	}
	return jsonAnswer(p.status, body)
}

func (p *Problem) wire(api API) *wireError {
	e := &wireError{Type: p.kind, Message: p.Message}
	if p.kind == llamaOverflow {
		e.PromptTokens, e.Context = p.tokens, p.limit
	}
	if api != Anthropic {
		e.Param, e.Code = errorField(p.param), errorField(p.code)
	}
	return e
}

// errorField encodes an error's param or code: null, a number as some servers send, or a string.
func errorField(text string) jsontext.Value {
	if _, err := strconv.Atoi(text); err == nil || text == "" {
		return jsontext.Value(cmp.Or(text, "null"))
	}
	return quote(text)
}
