package gemini

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// eventEnd is Google's own. Its Go SDK runs events together where one ends so and a later one otherwise.
const eventEnd = "\r\n\r\n"

// An encoder writes the parts of several replies as those of one.
type encoder struct {
	id     string
	called bool
	// signature is that of the latest call that had one, shown or not.
	signature string
	// text is the latest, and upstream the id of the reply that it came in.
	text, upstream string
}

func (gemini) NewEncoder() api.Encoder { return &encoder{} }

// read decodes a reply or a chunk, and notes the signature of its calls.
func (e *encoder) read(data []byte) reply {
	r := jsontree.Decode[reply](data)
	for _, raw := range r.parts() {
		if p := jsontree.Decode[part](raw); p.Call != nil && p.Signature != "" {
			e.signature = p.Signature
		}
	}
	return r
}

// Withhold implements [api.Withholder].
func (e *encoder) Withhold(f api.Frame) {
	e.read(f.Data)
	e.id = f.ID
}

// fit returns a part, from the reply with that id, as it can follow those before it.
func (e *encoder) fit(raw jsontext.Value, upstream string) jsontext.Value {
	switch p := jsontree.Decode[part](raw); p.kind() {
	case message.CallPiece:
		// Only a reply's first call is signed. If that was pleat's, the agent's own history must still be valid.
		if !e.called && p.Signature == "" && e.signature != "" {
			raw = jsontree.With(raw, "thoughtSignature", jsontree.Encode(e.signature))
		}
		e.called = true
	case message.TextPiece:
		if upstream != e.upstream && api.EndsInWord(e.text) {
			raw = jsontree.With(raw, "text", jsontree.Encode(api.Spaced(p.text())))
		}
		e.text, e.upstream = p.text(), upstream
	}
	return raw
}

func (e *encoder) Write(dst []byte, f api.Frame) []byte {
	if f.Stage == api.Failed {
		return append(append(dst, f.Data...), eventEnd...)
	}
	chunk := e.read(f.Data)
	all, stops := chunk.parts(), false
	var kept []jsontext.Value
	for _, event := range f.Events {
		if event.Kind == message.Stops {
			stops = true
		} else if event.At < len(all) {
			kept = append(kept, e.fit(all[event.At], chunk.ID))
		}
	}
	data := f.Data
	if len(chunk.Candidates) > 0 {
		data = withParts(data, kept, stops)
	}
	if !stops {
		data = jsontree.Without(data, "usageMetadata")
	} else if f.Ending != nil {
		data = withUsage(data, f.Ending.Usage)
	}
	if f.ID != "" {
		e.id = f.ID
		data = jsontree.With(data, "responseId", jsontree.Encode(f.ID))
	}
	return appendEvent(dst, data)
}

func (e *encoder) Say(dst []byte, _ int, r api.Remark) []byte {
	data := withParts([]byte("{}"), []jsontext.Value{e.fit(textPart(r.Text), "pleat")}, false)
	if e.id != "" {
		data = jsontree.With(data, "responseId", jsontree.Encode(e.id))
	}
	return appendEvent(dst, data)
}

// KeepAlive is an empty event, since Google's SDKs fail on a comment.
func (*encoder) KeepAlive(dst []byte) []byte { return append(dst, eventEnd...) }

func appendEvent(dst, data []byte) []byte {
	return append(api.AppendOnOneLine(append(dst, "data: "...), data), eventEnd...)
}

// withParts returns a reply with other parts, and with its reason to stop only if it stops.
func withParts(body []byte, parts []jsontext.Value, stops bool) []byte {
	candidate := []byte("{}")
	if all := jsontree.Decode[[]jsontext.Value](object(body).Field("candidates")); len(all) > 0 {
		candidate = all[0]
	}
	if len(parts) == 0 {
		parts = []jsontext.Value{textPart("")}
	}
	if !stops {
		candidate = jsontree.Without(candidate, "finishReason", "finishMessage")
	}
	candidate = jsontree.With(candidate, "content", jsontree.Encode(content{"model", parts}))
	return jsontree.With(body, "candidates", jsontree.Array(candidate))
}

// withUsage adds the earlier parts' output to that of the candidates.
func withUsage(body []byte, total api.Usage) []byte {
	stated := object(body).Field("usageMetadata")
	u := jsontree.Decode[usage](stated)
	if u.Prompt == 0 {
		return body
	}
	stated = jsontree.With(stated, "candidatesTokenCount", jsontree.Encode(max(total.Output-u.Thoughts, 0)))
	stated = jsontree.With(stated, "totalTokenCount", jsontree.Encode(u.Prompt+u.Tools+total.Output))
	return jsontree.With(body, "usageMetadata", stated)
}

func (gemini) WriteWhole(body []byte, blocks []api.Block, end api.Ending) []byte {
	var e encoder
	e.read(body)
	var parts []jsontext.Value
	for _, b := range blocks {
		e.upstream = "" // the texts of one reply have been joined, so each is from another
		parts = append(parts, e.fit(b.Raw, "whole"))
	}
	return withUsage(withParts(body, parts, true), end.Usage)
}
