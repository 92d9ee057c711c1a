// Package archive moves all that a store holds through one stream of JSON lines:
//
//	{"pleat_archive":2}
//	{"tenant":""}
//	{"message":{"id":"pleat:…","raw":"…"}}
//	…
//	{"sha256":"…"}
//
// Records belong to the tenant last named. The hash covers every earlier line,
// each ended by one line feed.
package archive

import (
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Version is that of the format. The second added calls, and the mark on damaged text.
const Version = 2

// A header is the first line.
type header struct {
	Version int `json:"pleat_archive"`
}

// An entry is any later line. It has one member.
type entry struct {
	Tenant      *string            `json:"tenant,omitzero"`
	Message     *store.Message     `json:"message,omitzero"`
	Blob        *store.Blob        `json:"blob,omitzero"`
	History     *store.History     `json:"history,omitzero"`
	Node        *store.Node        `json:"node,omitzero"`
	Cut         *store.Cut         `json:"cut,omitzero"`
	Step        *store.Step        `json:"step,omitzero"`
	Call        *store.Call        `json:"call,omitzero"`
	Named       *store.Named       `json:"named,omitzero"`
	Calibration *store.Calibration `json:"calibration,omitzero"`
	SHA256      string             `json:"sha256,omitzero"`

	// version is that of the archive that it was read from.
	version int
}

func entriesOf(r *store.Records) (entries []entry) {
	for i := range r.Messages {
		entries = append(entries, entry{Message: &r.Messages[i]})
	}
	for i := range r.Blobs {
		entries = append(entries, entry{Blob: &r.Blobs[i]})
	}
	for i := range r.Histories {
		entries = append(entries, entry{History: &r.Histories[i]})
	}
	for i := range r.Nodes {
		entries = append(entries, entry{Node: &r.Nodes[i]})
	}
	for i := range r.Cuts {
		entries = append(entries, entry{Cut: &r.Cuts[i]})
	}
	for i := range r.Steps {
		entries = append(entries, entry{Step: &r.Steps[i]})
	}
	for i := range r.Calls {
		entries = append(entries, entry{Call: &r.Calls[i]})
	}
	for i := range r.Named {
		entries = append(entries, entry{Named: &r.Named[i]})
	}
	for i := range r.Calibrations {
		entries = append(entries, entry{Calibration: &r.Calibrations[i]})
	}
	return entries
}

func (e *entry) addTo(r *store.Records) {
	add(&r.Messages, e.Message)
	add(&r.Blobs, e.Blob)
	add(&r.Histories, e.History)
	add(&r.Nodes, e.Node)
	add(&r.Cuts, e.Cut)
	add(&r.Steps, e.Step)
	add(&r.Calls, e.Call)
	add(&r.Named, e.Named)
	add(&r.Calibrations, e.Calibration)
}

func add[T any](records *[]T, record *T) {
	if record != nil {
		*records = append(*records, *record)
	}
}

// Totals counts what was exported or imported.
type Totals struct {
	Tenants, Messages, Summaries, Steps int
	// Damaged lists the messages, blobs and cuts that went along marked as damaged.
	Damaged []ident.ID
}

func (t *Totals) count(e *entry) {
	var r store.Records
	e.addTo(&r)
	t.Damaged = append(t.Damaged, r.Damaged()...)
	switch {
	case e.Tenant != nil:
		t.Tenants++
	case e.Message != nil:
		t.Messages++
	case e.Node != nil && e.Node.Summary != "":
		t.Summaries++
	case e.Step != nil:
		t.Steps++
	}
}

// binary holds what a JSON string cannot. Strings and bytes take this form
// unless they are valid UTF-8.
type binary struct {
	Base64 []byte `json:"base64"`
}

var options = json.JoinOptions(
	json.RejectUnknownMembers(true),
	json.WithMarshalers(json.JoinMarshalers(json.MarshalToFunc(marshalText[string]), json.MarshalToFunc(marshalText[[]byte]))),
	json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFromFunc(unmarshalText[string]), json.UnmarshalFromFunc(unmarshalText[[]byte]))),
)

func marshalText[T string | []byte](enc *jsontext.Encoder, text T) error {
	if s := string(text); utf8.ValidString(s) {
		return enc.WriteToken(jsontext.String(s))
	}
	return json.MarshalEncode(enc, binary{[]byte(text)}, json.WithMarshalers(nil))
}

func unmarshalText[T string | []byte](dec *jsontext.Decoder, text *T) error {
	if dec.PeekKind() == '"' {
		token, err := dec.ReadToken()
		*text = T(token.String())
		return err
	}
	var b binary
	err := json.UnmarshalDecode(dec, &b, json.WithUnmarshalers(nil))
	*text = T(b.Base64)
	return err
}
