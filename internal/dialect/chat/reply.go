package chat

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A completion is a whole reply, or a chunk of one.
type completion struct {
	api.Remarks
	ID      string `json:"id"`
	Choices []struct {
		Message said   `json:"message"`
		Delta   said   `json:"delta"`
		Finish  string `json:"finish_reason"`
	} `json:"choices"`
	Usage *usage `json:"usage"`
}

// said is a message or a delta. Servers give reasoning many names.
type said map[string]jsontext.Value

func (s said) has(name string) bool {
	return jsontree.Present(s[name]) && string(s[name]) != `""` && string(s[name]) != "[]"
}

// speaks reports whether there is more than a role and calls.
func (s said) speaks() bool {
	for name := range s {
		if name != "role" && name != "tool_calls" && s.has(name) {
			return true
		}
	}
	return false
}

type call struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	} `json:"function"`
}

type usage struct {
	Prompt            int              `json:"prompt_tokens"`
	Completion        int              `json:"completion_tokens"`
	Total             int              `json:"total_tokens"`
	PromptDetails     api.CacheDetails `json:"prompt_tokens_details"`
	CacheHit          int              `json:"prompt_cache_hit_tokens"`
	CacheMiss         int              `json:"prompt_cache_miss_tokens"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

var stops = map[string]message.Stop{
	"stop": message.Finished, "tool_calls": message.Called, "function_call": message.Called,
	"length": message.CutOff, "content_filter": message.Refused,
}

type decoder struct {
	*api.Meter
	begun bool
	// calls has the id of the latest call at each index. Some servers give every call the same index.
	calls map[int]string
}

func (chat) NewDecoder(m *api.Meter) api.Decoder { return &decoder{Meter: m, calls: map[int]string{}} }

func (d *decoder) Whole(body []byte) { d.read(new(jsontree.Decode[completion](body))) }

func (d *decoder) Event(f *api.Frame) {
	chunk := jsontree.Decode[completion](f.Data)
	d.read(&chunk)
	f.ID = chunk.ID
	finish := ""
	if len(chunk.Choices) > 0 {
		finish = chunk.Choices[0].Finish
		f.Events = d.events(chunk.Choices[0].Delta)
	}
	if !d.begun && len(chunk.Choices) == 1 && chunk.Choices[0].Delta.has("role") && len(f.Events) == 0 && finish == "" {
		f.Stage = api.Opening
		return
	}
	if finish != "" || chunk.Usage != nil {
		f.Events = append(f.Events, message.Event{Kind: message.Stops, Stop: stops[finish]})
	}
	d.begun = d.begun || len(f.Data) > 0
}

func (d *decoder) events(delta said) (events []message.Event) {
	if delta.speaks() {
		events = append(events, message.Event{Kind: message.BlockGrows, Block: message.Unnumbered})
	}
	for at, call := range jsontree.Decode[[]call](delta["tool_calls"]) {
		e := message.Event{Kind: message.BlockGrows, Block: max(call.Index, 0), At: at, Name: call.Function.Name}
		if id, started := d.calls[e.Block]; !started || id != "" && call.ID != "" && call.ID != id {
			e.Kind, e.Holds = message.BlockStarts, message.CallPiece
			d.calls[e.Block] = call.ID
		}
		events = append(events, e)
	}
	return events
}

func (d *decoder) read(c *completion) {
	d.Read(&c.Remarks)
	if u := c.Usage; u != nil && u.Prompt+u.CacheHit+u.CacheMiss > 0 {
		d.Usage = api.Usage{
			Input: cmp.Or(u.Prompt, u.CacheHit+u.CacheMiss), Output: u.Completion,
			CacheRead: cmp.Or(u.PromptDetails.Cached, u.CacheHit), CacheWrite: u.PromptDetails.Written,
		}
	}
}

func (chat) ReadAnswer(body []byte) (a api.Answer) {
	whole := jsontree.Decode[completion](body)
	if len(whole.Choices) == 0 {
		return a
	}
	m, u := whole.Choices[0].Message, cmp.Or(whole.Usage, &usage{})
	a.Refused = m.has("refusal")
	// Gemini's thinking shows only as a gap in the total.
	a.Reasoned = m.has("reasoning") || m.has("reasoning_content") || u.CompletionDetails.Reasoning > 0 || u.Total > u.Prompt+u.Completion
	a.Add(m["content"])
	return a.Stopped(stops[whole.Choices[0].Finish])
}
