package gemini

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A reply is a whole one, or a chunk of a stream, which has the same form.
type reply struct {
	ID         string `json:"responseId"`
	Candidates []struct {
		Content content `json:"content"`
		Finish  string  `json:"finishReason"`
	} `json:"candidates"`
	Feedback struct {
		Blocked string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage usage `json:"usageMetadata"`
}

type usage struct {
	Prompt     int `json:"promptTokenCount"`
	Cached     int `json:"cachedContentTokenCount"`
	Candidates int `json:"candidatesTokenCount"`
	Thoughts   int `json:"thoughtsTokenCount"`
	Tools      int `json:"toolUsePromptTokenCount"`
}

func (r *reply) parts() []jsontext.Value {
	if len(r.Candidates) == 0 {
		return nil
	}
	return r.Candidates[0].Content.Parts
}

var refusals = []string{
	"SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR",
	"IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION",
}

// stop takes whether the reply has had a call, since the reason does not say.
func (r *reply) stop(called bool) message.Stop {
	var reason string
	if len(r.Candidates) > 0 {
		reason = r.Candidates[0].Finish
	}
	switch {
	case r.Feedback.Blocked != "", slices.Contains(refusals, reason):
		return message.Refused
	case reason == "", reason == "FINISH_REASON_UNSPECIFIED":
		return message.Unstated
	case reason != "STOP":
		return message.CutOff
	case called:
		return message.Called
	}
	return message.Finished
}

type part struct {
	Text      *string `json:"text"`
	Thought   bool    `json:"thought"`
	Signature string  `json:"thoughtSignature"`
	Call      *struct {
		ID   string         `json:"id"`
		Name string         `json:"name"`
		Args jsontext.Value `json:"args"`
	} `json:"functionCall"`
}

func (p part) text() string { return *cmp.Or(p.Text, new("")) }

// blank reports whether the part only fills a chunk that has nothing else.
func (p part) blank() bool {
	return p.Text != nil && *p.Text == "" && p.Signature == "" && p.Call == nil
}

func (p part) kind() message.Kind {
	switch {
	case p.Call != nil:
		return message.CallPiece
	case p.Thought, p.Text != nil && *p.Text == "":
		return message.ThinkingPiece // an empty text carries a signature
	case p.Text != nil:
		return message.TextPiece
	}
	return message.OtherPiece
}

// A decoder takes each part of a stream for a block. No event is final: the stream just closes.
type decoder struct {
	*api.Meter
	blocks          int
	called, stopped bool
}

func (gemini) NewDecoder(m *api.Meter) api.Decoder { return &decoder{Meter: m} }

func (d *decoder) Whole(body []byte) { d.read(jsontree.Decode[reply](body).Usage) }

func (d *decoder) Event(f *api.Frame) {
	if len(f.Data) == 0 {
		return
	}
	chunk := jsontree.Decode[reply](f.Data)
	d.read(chunk.Usage)
	f.ID = chunk.ID
	for at, raw := range chunk.parts() {
		p := jsontree.Decode[part](raw)
		if p.blank() {
			continue
		}
		e := message.Event{Kind: message.BlockStarts, Block: d.blocks, At: at, Holds: p.kind()}
		if p.Call != nil {
			e.Name, d.called = p.Call.Name, true
		}
		f.Events = append(f.Events, e)
		d.blocks++
	}
	stop := chunk.stop(d.called)
	d.stopped = d.stopped || stop != message.Unstated
	// Every chunk has usage. Only one behind the reason to stop belongs to the end.
	if d.stopped {
		f.Events = append(f.Events, message.Event{Kind: message.Stops, Stop: stop})
	}
}

func (d *decoder) read(u usage) {
	if u.Prompt > 0 {
		d.Usage.Input, d.Usage.CacheRead = u.Prompt, u.Cached
	}
	d.Usage.Output = max(d.Usage.Output, u.Candidates+u.Thoughts)
}

func (gemini) ReadAnswer(body []byte) (a api.Answer) {
	whole := jsontree.Decode[reply](body)
	a.Reasoned = whole.Usage.Thoughts > 0
	for _, raw := range whole.parts() {
		if p := jsontree.Decode[part](raw); !p.Thought {
			a.Text += p.text()
		}
	}
	return a.Stopped(whole.stop(false))
}
