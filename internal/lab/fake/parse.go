package fake

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// params is a request without its system prompt, tools and messages.
// Counts are floats because some clients write 100 as 100.0.
type params struct {
	Model               string         `json:"model"`
	Stream              bool           `json:"stream"`
	MaxTokens           *float64       `json:"max_tokens"`
	MaxCompletionTokens float64        `json:"max_completion_tokens"`
	MaxOutputTokens     float64        `json:"max_output_tokens"`
	ToolChoice          jsontext.Value `json:"tool_choice"`
	Store               *bool          `json:"store"`
	PreviousResponseID  string         `json:"previous_response_id"`
	Conversation        jsontext.Value `json:"conversation"`
	Truncation          string         `json:"truncation"`
	Thinking            struct {
		Type    string  `json:"type"`
		Budget  float64 `json:"budget_tokens"`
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
	googleSettings

	names      []string // of the fields that were sent, sorted
	generation int      // of a Claude model: 45 for 4.5
	noTools    bool
	thinks     bool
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
		p.thinks = p.Thinking.Type != "disabled" && (p.Thinking.Type != "" || p.generation >= firstThinkingUnasked)
		p.cacheSalt = hash(choice, fmt.Sprint(p.Thinking.Type, p.Thinking.Budget), string(p.OutputConfig.Effort))
	} else {
		p.thinks = api == Responses && unquote(p.Reasoning.Effort) != "none"
		p.boundSalt = hash(string(p.Reasoning.Effort), canonical(p.Text.Format))
	}
	return &p, nil
}

// at returns Gemini's params with what its path says.
func (p params) at(model string, stream bool) *params {
	p.Model, p.model, p.Stream = model, hash(model), stream
	p.noTools, p.thinks = p.ToolConfig.Calling.Mode == "NONE", true
	return &p
}

// A parser turns bodies into Requests.
type parser struct {
	cursor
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
		p.memos = map[API]*memos{}
	}
	if p.memos[r.API] == nil {
		p.memos[r.API] = &memos{}
	}
	p.data, p.rest = body, append(p.rest[:0], '{')
	err := p.each('{', '}', func() error { return p.parseField(r) })
	if p.peek(); err == nil && len(p.data) > 0 {
		err = errors.New("data follows the JSON object")
	}
	if err == nil {
		p.data = append(p.rest, '}') //nolint:gocritic // rest is only scratch space.
		r.params, err = p.memos[r.API].params.first(&p.cursor, r.API, decodeParams)
	}
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	} else if err != nil {
		return refuse(Malformed, "The request body is not valid: %v", err)
	}
	if r.API == Google {
		r.params = r.params.at(r.Model, r.Stream)
	}
	r.Model, r.Stream, r.NoTools, r.Thinks = r.params.Model, r.params.Stream, r.params.noTools, r.params.thinks
	r.WantsJSON = r.params.Generation.MediaType == "application/json"
	r.MaxOutput = int(cmp.Or(deref(r.params.MaxTokens), r.params.MaxCompletionTokens, r.params.MaxOutputTokens, r.params.Generation.MaxOutput))
	return nil
}

func (p *parser) parseField(r *Request) error {
	quoted, err := p.value()
	if err != nil || quoted.Kind() != '"' || !p.skip(':') {
		return cmp.Or(err, errors.New("want a field's name and a colon"))
	}
	name, memos := unquote(quoted), p.memos[r.API]
	switch {
	case name == r.API.messagesField():
		err = p.parseMessages(r)
	case name == "tools":
		var set toolSet
		set, err = memos.tools.first(&p.cursor, r.API, decodeTools)
		r.Tools, r.toolBlocks = append(slices.Clip(set.tools), r.Tools...), set.blocks
		if set.split && r.vertex {
			return refuse(Malformed, "Multiple tools are supported only when they are all search tools.")
		}
	case name == "system" && r.API == Anthropic, name == "instructions" && r.API == Responses:
		r.System, err = memos.system.first(&p.cursor, r.API, decodeContent)
	case name == "systemInstruction" && r.API == Google:
		r.System, err = memos.system.first(&p.cursor, r.API, decodeGoogleSystem)
	default:
		var value jsontext.Value
		if value, err = p.value(); len(p.rest) > 1 {
			p.rest = append(p.rest, ',')
		}
		p.rest = append(append(append(p.rest, quoted...), ':'), value...)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (a API) messagesField() string {
	switch a {
	case Responses:
		return "input"
	case Google:
		return "contents"
	}
	return "messages"
}

func (p *parser) parseMessages(r *Request) error {
	if p.peek() == '"' && r.API == Responses {
		text, err := p.value()
		r.Messages = []Message{{User, []Block{measured(Block{Text: unquote(text)})}}}
		return err
	}
	memo := &p.memos[r.API].messages
	memo.rewind()
	p.messages = p.messages[:0]
	err := p.each('[', ']', func() error {
		e, err := memo.next(&p.cursor, r.API, decodeEntry)
		if err != nil {
			return refuse(Malformed, "%s.%d.%v", r.API.messagesField(), len(p.messages), err)
		}
		p.messages = append(p.messages, e.Message)
		r.Tools = append(slices.Clip(r.Tools), e.tools...)
		r.Compacting = r.Compacting || e.trigger
		return nil
	})
	r.Messages = slices.Clone(p.messages)
	return err
}
