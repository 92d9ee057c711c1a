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
	Type    string         `json:"type"`
	Name    string         `json:"name"`
	CallID  string         `json:"call_id"`
	Content jsontext.Value `json:"content"`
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
	Item     item     `json:"item"`
}

type decoder struct{ *api.Meter }

func (responses) NewDecoder(m *api.Meter) api.Decoder { return decoder{m} }

func (d decoder) Whole(body []byte) { d.read(new(jsontree.Decode[response](body))) }

func (d decoder) Event(f *api.Frame) {
	e := jsontree.Decode[event](f.Data)
	d.read(&e.Response)
	f.Name = cmp.Or(e.Type, f.Name)
	block := *cmp.Or(e.Index, new(0))
	switch f.Name {
	case "response.created", "response.queued", "response.in_progress":
		f.Stage = api.Opening
	case "response.failed":
		f.Stage, f.Failure = api.Failed, api.ReadFailure(e.Response.Error)
	case "response.completed", "response.incomplete":
		f.Stage, f.Events = api.Final, []message.Event{{Kind: message.Stops, Stop: e.Response.stop()}}
	case "response.output_item.added":
		f.Events = []message.Event{{Kind: message.BlockStarts, Block: block, Holds: e.Item.kind(), Name: e.Item.Name}}
	case "response.output_item.done":
		f.Events = []message.Event{{Kind: message.BlockEnds, Block: block}}
	default:
		if e.Index != nil {
			f.Events = []message.Event{{Kind: message.BlockGrows, Block: block}}
		}
	}
}

func (d decoder) read(r *response) {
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

type encoder struct{}

func (responses) NewEncoder() api.Encoder { return encoder{} }

func (encoder) Write(dst []byte, f api.Frame) []byte {
	if len(f.Events) == 0 || f.Events[0].Kind == message.Stops {
		return append(dst, f.Raw...)
	}
	return api.AppendEvent(dst, f.Name, jsontree.With(f.Data, "output_index", jsontree.Encode(f.Events[0].Block)))
}
