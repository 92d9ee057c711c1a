package fake

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// memoBytes bounds the JSON in one generation of a memo.
const memoBytes = 16 << 20

// A memo remembers what pieces of JSON decoded to, since each request repeats
// most of the last. What is not used for a whole generation is forgotten.
type memo[T any] struct {
	young, old map[string]T
	bytes      int
}

func (m *memo[T]) get(api API, raw jsontext.Value, decode func(API, jsontext.Value) (T, error)) (T, error) {
	if v, ok := m.young[string(raw)]; ok {
		return v, nil
	}
	v, ok := m.old[string(raw)]
	if !ok {
		var err error
		if v, err = decode(api, raw); err != nil {
			return v, err
		}
	}
	if m.bytes += len(raw); m.young == nil || m.bytes > memoBytes {
		m.young, m.old, m.bytes = map[string]T{}, m.young, len(raw)
	}
	m.young[string(raw)] = v
	return v, nil
}

// params is a request without its system prompt, tools and messages.
type params struct {
	Model               string         `json:"model"`
	Stream              bool           `json:"stream"`
	MaxTokens           *int           `json:"max_tokens"`
	MaxCompletionTokens int            `json:"max_completion_tokens"`
	MaxOutputTokens     int            `json:"max_output_tokens"`
	ToolChoice          jsontext.Value `json:"tool_choice"`
	Store               *bool          `json:"store"`
	PreviousResponseID  string         `json:"previous_response_id"`
	Conversation        jsontext.Value `json:"conversation"`
	Truncation          string         `json:"truncation"`
	Thinking            struct {
		Type    string `json:"type"`
		Budget  int    `json:"budget_tokens"`
		Binding *struct {
			OnMismatch string `json:"prefix_mismatch_behavior"`
		} `json:"block_binding"`
	} `json:"thinking"`
	Reasoning    effort `json:"reasoning"`
	OutputConfig effort `json:"output_config"`
	Text         struct {
		Format jsontext.Value `json:"format"`
	} `json:"text"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	CacheOptions struct {
		Mode string `json:"mode"`
		TTL  string `json:"ttl"`
	} `json:"prompt_cache_options"`
	cacheMark

	names      []string // of the fields that were sent, sorted
	generation int      // of a Claude model: 45 for 4.5
	noTools    bool
	model      uint64
	boundSalt  uint64 // the settings that thinking is bound to
	cacheSalt  uint64 // the settings that void cached messages
}

type effort struct {
	Effort jsontext.Value `json:"effort"`
}

func decodeParams(api API, raw jsontext.Value) (*params, error) {
	var p params
	var fields map[string]jsontext.Value
	if err := errors.Join(json.Unmarshal(raw, &p, lenient), json.Unmarshal(raw, &fields, lenient)); err != nil {
		return nil, err
	}
	for name := range fields {
		p.names = append(p.names, name)
	}
	slices.Sort(p.names)
	choice := canonical(p.ToolChoice)
	p.noTools = choice == `"none"` || choice == `{"type":"none"}`
	p.generation = claudeGeneration(p.Model)
	p.model = hash(p.Model)
	if api == Anthropic {
		p.cacheSalt = hash(choice, fmt.Sprint(p.Thinking.Type, p.Thinking.Budget), string(p.OutputConfig.Effort))
	} else {
		p.boundSalt = hash(string(p.Reasoning.Effort), canonical(p.Text.Format))
	}
	return &p, nil
}

// A parser turns bodies into Requests.
type parser struct {
	decoder  jsontext.Decoder
	rest     []byte // the fields that make up params
	messages []Message
	memos    map[API]*memos
}

type memos struct {
	params   memo[*params]
	system   memo[[]Block]
	tools    memo[toolSet]
	messages memo[entry]
}

// parse fills in r from its body.
func (p *parser) parse(r *Request, body []byte) *Problem {
	if p.memos == nil {
		p.memos = map[API]*memos{Anthropic: {}, Chat: {}, Responses: {}}
	}
	err := p.parseObject(r, body)
	if err == nil {
		r.params, err = p.memos[r.API].params.get(r.API, p.rest, decodeParams)
	}
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	} else if err != nil {
		return refuse(Malformed, "The request body is not valid: %v", err)
	}
	r.Model, r.Stream, r.NoTools = r.params.Model, r.params.Stream, r.params.noTools
	r.MaxOutput = cmp.Or(deref(r.params.MaxTokens), r.params.MaxCompletionTokens, r.params.MaxOutputTokens)
	return nil
}

func (p *parser) parseObject(r *Request, body []byte) error {
	d, memos := &p.decoder, p.memos[r.API]
	d.Reset(bytes.NewBuffer(body), lenient)
	if d.PeekKind() != '{' {
		return errors.New("want a JSON object")
	}
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	p.rest = append(p.rest[:0], '{')
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		if name == r.API.messagesField() {
			if err := p.parseMessages(r); err != nil {
				return err
			}
			continue
		}
		value, err := d.ReadValue()
		if err != nil {
			return err
		}
		switch {
		case name == "tools":
			var set toolSet
			set, err = memos.tools.get(r.API, value, decodeTools)
			r.Tools, r.toolBlocks = append(slices.Clip(set.tools), r.Tools...), set.blocks
		case name == "system" && r.API == Anthropic, name == "instructions" && r.API == Responses:
			r.System, err = memos.system.get(r.API, value, decodeContent)
		default:
			if len(p.rest) > 1 {
				p.rest = append(p.rest, ',')
			}
			p.rest, _ = jsontext.AppendQuote(p.rest, name) // It mends invalid UTF-8 as it reports it.
			p.rest = append(append(p.rest, ':'), value...)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	p.rest = append(p.rest, '}')
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	if _, err := d.ReadToken(); err != io.EOF {
		return errors.New("data follows the JSON object")
	}
	return nil
}

func (a API) messagesField() string {
	if a == Responses {
		return "input"
	}
	return "messages"
}

func (p *parser) parseMessages(r *Request) error {
	d := &p.decoder
	token, err := d.ReadToken()
	switch {
	case err != nil:
		return err
	case token.Kind() == '"' && r.API == Responses:
		r.Messages = []Message{{User, []Block{measured(Block{Text: token.String()})}}}
		return nil
	case token.Kind() != '[':
		return refuse(Malformed, "%s: Input should be a valid list", r.API.messagesField())
	}
	p.messages = p.messages[:0]
	for d.PeekKind() != ']' {
		raw, err := d.ReadValue()
		if err != nil {
			return err
		}
		e, err := p.memos[r.API].messages.get(r.API, raw, decodeEntry)
		if err != nil {
			return refuse(Malformed, "%s.%d.%v", r.API.messagesField(), len(p.messages), err)
		}
		p.messages = append(p.messages, e.Message)
		r.Tools = append(slices.Clip(r.Tools), e.tools...)
		r.Compacting = r.Compacting || e.trigger
	}
	r.Messages = slices.Clone(p.messages)
	_, err = d.ReadToken()
	return err
}
