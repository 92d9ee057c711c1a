package fake

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A googleReply is a whole reply, a chunk of one, or an error.
type googleReply struct {
	Candidates []googleCandidate `json:"candidates,omitzero"`
	Usage      googleUsage       `json:"usageMetadata,omitzero"`
	Model      string            `json:"modelVersion,omitzero"`
	ID         string            `json:"responseId,omitzero"`
	Error      *googleError      `json:"error,omitzero"`
}

type googleCandidate struct {
	Content googleContent `json:"content"`
	Finish  string        `json:"finishReason,omitzero"`
}

type googleUsage struct {
	Prompt     int `json:"promptTokenCount,omitzero"`
	Cached     int `json:"cachedContentTokenCount,omitzero"`
	Candidates int `json:"candidatesTokenCount,omitzero"`
	Thoughts   int `json:"thoughtsTokenCount,omitzero"`
	Total      int `json:"totalTokenCount,omitzero"`
}

type googleError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Status  string `json:"status"`
}

type googleCount struct {
	Total int `json:"totalTokens"`
}

type googleModel struct {
	Name   string `json:"name"`
	Input  int    `json:"inputTokenLimit,omitzero"`
	Output int    `json:"outputTokenLimit,omitzero"`
}

const googleEventEnd = "\r\n\r\n"

var googleStatuses = map[int]string{
	http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusTooManyRequests: "RESOURCE_EXHAUSTED",
	http.StatusInternalServerError: "INTERNAL", http.StatusServiceUnavailable: "UNAVAILABLE",
}

func (p *Problem) google() googleReply {
	return googleReply{Error: &googleError{p.status, p.Message, cmp.Or(googleStatuses[p.status], "INVALID_ARGUMENT")}}
}

func googleAnswer(c *Call) answer {
	chunk := func(finish string, parts ...googlePart) googleReply {
		r := googleReply{Candidates: []googleCandidate{{googleContent{"model", parts}, finish}}, Model: c.Model, ID: c.id}
		if c.Fault != MissingUsage {
			r.Usage = reportGoogle(c, finish != "")
		}
		return r
	}
	parts := googleContentOf(c.Reply).Parts
	if !c.Stream {
		return jsonAnswer(http.StatusOK, chunk("STOP", parts...))
	}
	var chunks []googleReply
	for _, part := range parts {
		if part.Text == nil {
			chunks = append(chunks, chunk("", part))
		}
		for text := range deltas(deref(part.Text)) {
			chunks = append(chunks, chunk("", googlePart{Text: &text, Thought: part.Thought}))
		}
	}
	// The reason to stop comes with the last part, as from Gemini 2.5, or behind it, as from Gemini 3.
	switch last := len(chunks) - 1; {
	case c.Fault == StreamError:
		chunks = []googleReply{overloaded(Google).google()}
	case last >= 0 && c.N%2 == 0:
		chunks[last] = chunk("STOP", chunks[last].Candidates[0].Content.Parts...)
	default:
		chunks = append(chunks, chunk("STOP", googlePart{Text: new("")}))
	}
	return streamGoogle(chunks, c.array)
}

// reportGoogle gives the output only at the end.
func reportGoogle(c *Call, end bool) googleUsage {
	u := c.reported()
	if !end {
		return googleUsage{Prompt: u.Input, Total: u.Input}
	}
	var thoughts int
	for i := range c.Reply.Blocks {
		if b := &c.Reply.Blocks[i]; b.Kind == Thinking {
			thoughts = min(thoughts+b.Tokens, u.Output)
		}
	}
	return googleUsage{Prompt: u.Input, Cached: u.CacheRead, Candidates: u.Output - thoughts, Thoughts: thoughts, Total: u.Input + u.Output}
}

// streamGoogle writes an error bare, between the events.
func streamGoogle(chunks []googleReply, array bool) answer {
	if array {
		body := marshal(chunks)
		_ = body.Indent(lenient) // It is valid.
		return answer{status: http.StatusOK, body: body}
	}
	a := answer{status: http.StatusOK, stream: true, eventEnd: googleEventEnd}
	for _, chunk := range chunks {
		if chunk.Error == nil {
			a.body = append(a.body, "data: "...)
		}
		a.body = slices.Concat(a.body, marshal(chunk), []byte(googleEventEnd))
	}
	return a
}

// googleChunks reads a whole reply, an array or a stream of events. As Google's SDKs do, it fails on a comment.
func googleChunks(body []byte) (chunks []googleReply, err error) {
	body = bytes.TrimSpace(body)
	if jsontext.Value(body).Kind() == '[' {
		err = json.Unmarshal(body, &chunks, lenient)
		return chunks, err
	}
	events := [][]byte{body}
	if bytes.Contains(body, []byte(googleEventEnd)) {
		events = bytes.Split(body, []byte(googleEventEnd))
	}
	for _, event := range events {
		if len(bytes.TrimSpace(event)) == 0 {
			continue
		}
		var chunk googleReply
		if err := json.Unmarshal(bytes.TrimPrefix(event, []byte("data: ")), &chunk, lenient); err != nil {
			return nil, err
		}
		chunks = append(chunks, chunk)
	}
	return chunks, nil
}

func readGoogle(status int, body []byte) (m Message, u Usage, err error) {
	chunks, err := googleChunks(body)
	if err != nil && status != http.StatusOK {
		return m, u, &Error{Status: status, Message: string(body)}
	} else if err != nil {
		return m, u, err
	}
	var parts []googlePart
	var stopped bool
	for _, chunk := range chunks {
		if e := chunk.Error; e != nil {
			return m, Usage{}, &Error{status, e.Status, strconv.Itoa(e.Code), e.Message}
		}
		if stated := chunk.Usage; stated.Prompt > 0 {
			u = Usage{Input: stated.Prompt, CacheRead: stated.Cached, Output: stated.Candidates + stated.Thoughts}
		}
		for _, candidate := range chunk.Candidates {
			stopped = stopped || candidate.Finish != ""
			parts = appendGoogleParts(parts, candidate.Content.Parts)
		}
	}
	if !stopped {
		return m, Usage{}, io.ErrUnexpectedEOF
	}
	m.Role = Assistant
	for _, part := range parts {
		b, err := part.block()
		if err != nil {
			return m, u, err
		}
		m.Blocks = append(m.Blocks, b)
	}
	return m, u, nil
}

// appendGoogleParts joins neighbouring texts, as agents do.
func appendGoogleParts(parts, more []googlePart) []googlePart {
	for _, part := range more {
		switch last := len(parts) - 1; {
		case part.Text != nil && *part.Text == "":
		case part.Text != nil && last >= 0 && parts[last].Text != nil && parts[last].Thought == part.Thought:
			parts[last].Text = extend(parts[last].Text, part.Text)
		default:
			parts = append(parts, part)
		}
	}
	return parts
}

func checkGoogleForm(body []byte) error {
	chunks, err := googleChunks(body)
	if err != nil {
		return err
	}
	var stopped, called bool
	for _, chunk := range chunks {
		switch {
		case stopped:
			return errors.New("a chunk follows the reason to stop")
		case chunk.ID != chunks[0].ID:
			return fmt.Errorf("the response began as %s, and goes on as %s", chunks[0].ID, chunk.ID)
		case len(chunk.Candidates) != 1 || chunk.Candidates[0].Content.Role != "model" || len(chunk.Candidates[0].Content.Parts) == 0:
			return errors.New("a chunk does not have one candidate, with parts by the model")
		}
		stopped = chunk.Candidates[0].Finish != ""
		for _, part := range chunk.Candidates[0].Content.Parts {
			if part.Call != nil && !called && part.Signature == "" {
				return errors.New("the first call has no signature")
			}
			called = called || part.Call != nil
		}
	}
	if !stopped {
		return errors.New("the reply has no reason to stop")
	}
	return nil
}
