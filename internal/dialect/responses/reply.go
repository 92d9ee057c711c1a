package responses

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A response is a whole reply, or as much of one as an event holds.
type response struct {
	api.Remarks
	ID         string `json:"id"`
	Status     string `json:"status"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Error  jsontext.Value `json:"error"`
	Output []item         `json:"output"`
	Usage  *struct {
		Input   *int             `json:"input_tokens"`
		Output  int              `json:"output_tokens"`
		Details api.CacheDetails `json:"input_tokens_details"`
	} `json:"usage"`
}

func (r *response) stop() message.Stop {
	switch {
	case r.Incomplete.Reason == "content_filter":
		return message.Refused
	case r.Status == "incomplete":
		return message.CutOff
	}
	return message.Finished
}

type item struct {
	Type      string         `json:"type"`
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Namespace string         `json:"namespace"`
	Arguments string         `json:"arguments"`
	CallID    string         `json:"call_id"`
	Content   jsontext.Value `json:"content"`
}

// tool returns a call's name, with its namespace unless that is the one of plain functions.
func (i item) tool() string {
	if i.Namespace == "" || i.Namespace == "functions" {
		return i.Name
	}
	return i.Namespace + "." + i.Name
}

func (i item) kind() message.Kind {
	switch {
	case i.Type == "message":
		return message.TextPiece
	case i.Type == "reasoning":
		return message.ThinkingPiece
	case i.CallID != "", i.Type == "function_call", i.Type == "mcp_approval_request":
		return message.CallPiece
	}
	return message.OtherPiece
}

type event struct {
	Type     string   `json:"type"`
	Response response `json:"response"`
	Index    *int     `json:"output_index"`
	ItemID   string   `json:"item_id"`
	Item     item     `json:"item"`
}

type decoder struct {
	*api.Meter
	// items numbers them by their ids, since llama.cpp gives no index.
	items map[string]int
	next  int
}

func (responses) NewDecoder(m *api.Meter) api.Decoder {
	return &decoder{Meter: m, items: map[string]int{}}
}

func (d *decoder) Whole(body []byte) { d.read(new(jsontree.Decode[response](body))) }

func (d *decoder) Event(f *api.Frame) {
	e := jsontree.Decode[event](f.Data)
	d.read(&e.Response)
	f.Name, f.ID = cmp.Or(e.Type, f.Name), e.Response.ID
	block, numbered := d.number(f.Name, &e)
	switch f.Name {
	case "response.created", "response.queued", "response.in_progress":
		f.Stage = api.Opening
	case "response.failed":
		f.Stage, f.Failure = api.Failed, api.ReadFailure(e.Response.Error)
	case "response.completed", "response.incomplete":
		f.Stage, f.Events = api.Final, []message.Event{{Kind: message.Stops, Stop: e.Response.stop()}}
	case "response.output_item.added":
		f.Events = []message.Event{{Kind: message.BlockStarts, Block: block, Holds: e.Item.kind(), Name: e.Item.tool()}}
	case "response.output_item.done":
		f.Events = []message.Event{{Kind: message.BlockEnds, Block: block}}
	default:
		if numbered {
			f.Events = []message.Event{{Kind: message.BlockGrows, Block: block}}
		}
	}
}

// number returns the index of the item that an event is about, if it is about one.
func (d *decoder) number(name string, e *event) (int, bool) {
	if e.Index != nil {
		return *e.Index, true
	}
	id := cmp.Or(e.ItemID, e.Item.ID, e.Item.CallID)
	if name == "response.output_item.added" {
		d.items[id], d.items[e.Item.CallID] = d.next, d.next
		d.next++
	}
	if index, ok := d.items[id]; ok && id != "" {
		return index, true
	}
	return d.next - 1, id != ""
}

func (d *decoder) read(r *response) {
	d.Read(&r.Remarks)
	for _, i := range r.Output {
		switch i.Type {
		case "compaction":
			d.Edited = true
		case "web_search_call", "file_search_call", "code_interpreter_call", "mcp_call", "image_generation_call":
			d.Looped = true
		}
	}
	switch u := r.Usage; {
	case u == nil:
	case u.Input == nil || d.Looped:
		d.Usage.Output = u.Output
	default:
		d.Usage = api.Usage{Input: *u.Input, CacheRead: u.Details.Cached, CacheWrite: u.Details.Written, Output: u.Output}
	}
}

func (responses) ReadAnswer(body []byte) (a api.Answer) {
	whole := jsontree.Decode[response](body)
	for _, i := range whole.Output {
		if i.kind() == message.ThinkingPiece {
			a.Reasoned = true
		} else {
			a.Add(i.Content)
		}
	}
	return a.Stopped(whole.stop())
}
