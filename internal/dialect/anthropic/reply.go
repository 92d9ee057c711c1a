package anthropic

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A reply is a whole one, or the part of one that an event holds.
type reply struct {
	api.Remarks
	Content []api.Typed `json:"content"`
	Usage   *usage      `json:"usage"`
}

type usage struct {
	Type        string  `json:"type"` // of an iteration
	Input       *int    `json:"input_tokens"`
	Output      int     `json:"output_tokens"`
	CacheRead   *int    `json:"cache_read_input_tokens"`
	CacheWrite  *int    `json:"cache_creation_input_tokens"`
	Iterations  []usage `json:"iterations"`
	ServerTools struct {
		Searches int `json:"web_search_requests"`
		Fetches  int `json:"web_fetch_requests"`
	} `json:"server_tool_use"`
}

type event struct {
	reply
	Type    string `json:"type"`
	Message reply  `json:"message"`
	Index   int    `json:"index"`
	Block   block  `json:"content_block"`
	Delta   struct {
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
}

type block struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	Name string `json:"name"`
}

func (b block) kind() message.Kind {
	switch b.Type {
	case "text":
		return message.TextPiece
	case "tool_use":
		return message.CallPiece
	case "thinking", "redacted_thinking":
		return message.ThinkingPiece
	}
	return message.OtherPiece
}

var stops = map[string]message.Stop{
	"end_turn": message.Finished, "stop_sequence": message.Finished, "tool_use": message.Called, "refusal": message.Refused,
	"max_tokens": message.CutOff, "model_context_window_exceeded": message.CutOff, "pause_turn": message.CutOff,
}

type decoder struct{ *api.Meter }

func (anthropic) NewDecoder(m *api.Meter) api.Decoder { return decoder{m} }

func (d decoder) Whole(body []byte) { d.read(new(jsontree.Decode[reply](body))) }

func (d decoder) Event(f *api.Frame) {
	e := jsontree.Decode[event](f.Data)
	d.see(e.Block.Type)
	d.read(&e.reply)
	f.Name = cmp.Or(e.Type, f.Name)
	switch f.Name {
	case "message_start":
		f.Stage = api.Opening
		d.read(&e.Message)
	case "content_block_start":
		f.Events = []message.Event{{Kind: message.BlockStarts, Block: e.Index, Holds: e.Block.kind(), Name: e.Block.Name}}
	case "content_block_delta":
		f.Events = []message.Event{{Kind: message.BlockGrows, Block: e.Index}}
	case "content_block_stop":
		f.Events = []message.Event{{Kind: message.BlockEnds, Block: e.Index}}
	case "message_delta":
		f.Events = []message.Event{{Kind: message.Stops, Stop: stops[e.Delta.StopReason]}}
	case "message_stop":
		f.Stage = api.Final
	}
}

// see notes the type of a block, or of a call to the model.
func (d decoder) see(kind string) {
	d.Edited = d.Edited || kind == "compaction"
	d.Looped = d.Looped || kind == "server_tool_use" || kind == "mcp_tool_use"
}

func (d decoder) read(r *reply) {
	d.Read(&r.Remarks)
	for _, b := range r.Content {
		d.see(b.Type)
	}
	if r.Usage != nil {
		d.readUsage(r.Usage)
	}
}

// readUsage lets the fields that are present overwrite the earlier ones.
func (d decoder) readUsage(u *usage) {
	d.Usage.Output = max(d.Usage.Output, u.Output)
	d.Looped = d.Looped || u.ServerTools.Searches+u.ServerTools.Fetches > 0
	for _, iteration := range u.Iterations {
		d.see(iteration.Type)
	}
	// Of several calls to the model, the first read the request as it was sent.
	if first := slices.IndexFunc(u.Iterations, func(i usage) bool { return i.Type == "message" }); first >= 0 {
		u = &u.Iterations[first]
	} else if d.Looped {
		return
	}
	uncached := d.Usage.Input - d.Usage.CacheRead - d.Usage.CacheWrite
	uncached = *cmp.Or(u.Input, &uncached)
	read, written := *cmp.Or(u.CacheRead, &d.Usage.CacheRead), *cmp.Or(u.CacheWrite, &d.Usage.CacheWrite)
	// Compatible servers send zeros for what they gave in the first event.
	if total := uncached + read + written; total > 0 {
		d.Usage = api.Usage{Input: total, CacheRead: read, CacheWrite: written, Output: d.Usage.Output}
	}
}

func (anthropic) ReadAnswer(body []byte) (a api.Answer) {
	whole := jsontree.Decode[struct {
		Content    jsontext.Value `json:"content"`
		StopReason string         `json:"stop_reason"`
	}](body)
	a.Add(whole.Content)
	return a.Stopped(stops[whole.StopReason])
}
