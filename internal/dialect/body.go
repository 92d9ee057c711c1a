package dialect

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// preambleFields are in the order in which a model reads them. They are every
// API's, because gateways pass on to the model what their own API lacks.
var preambleFields, promptFields, toolFields = func() (preamble, prompts, tools []string) {
	var outputs []string
	for _, d := range all {
		f := d.Fields()
		tools = append(tools, slices.DeleteFunc(f.Tools, func(name string) bool { return slices.Contains(tools, name) })...)
		prompts = append(prompts, f.Prompt...)
		outputs = append(outputs, f.Output...)
	}
	return slices.Concat(tools, prompts, outputs), prompts, tools
}()

func isPreamble(name string) bool { return slices.Contains(preambleFields, name) }

// describe fills in the model, and the preamble from what read makes of each field.
func describe(d *api.Document, read func(f jsontree.Member) (*message.Message, error)) error {
	if model := d.Field("model"); model.Kind() == '"' {
		name, _ := jsontext.AppendUnquote(nil, model) // it has been checked
		d.Model = string(name)
	}
	for _, name := range preambleFields {
		f := d.Member(name)
		if f.End == 0 {
			continue
		}
		m, err := read(f)
		if err != nil {
			return jsontree.At(f.Start, fmt.Errorf("%s: %w", name, err))
		}
		if m != nil {
			d.Preamble = append(d.Preamble, m)
		}
	}
	return nil
}

// isDelimited reports whether a value that begins with this byte marks its own end.
func isDelimited(first byte) bool { return first == '"' || first == '[' || first == '{' }

// parsePreamble copies a field into a message. It returns nil if the model reads nothing of it.
func parsePreamble(name string, raw []byte) (*message.Message, error) {
	if !isDelimited(raw[0]) {
		return nil, nil
	}
	m, err := Parse(slices.Concat([]byte(`{"`+name+`":`), raw, []byte("}")))
	if err != nil {
		return nil, err
	}
	var unread bool
	bare := jsontree.Edit(m.Raw, func(root jsontree.Value, secrets jsontree.Edits) {
		v := root[1:]
		unread = v.Empty() || lacksSchema(name, v)
		if !slices.Contains(toolFields, name) {
			return
		}
		// A preamble gets stored, and a remote tool's entry may hold its credentials.
		for tool := range v.Children() {
			secrets.Set(tool, "authorization", nil)
			secrets.Set(tool, "headers", nil)
			for _, remote := range Of(Gemini).Fields().Remote {
				secrets.Set(tool, remote, []byte("{}"))
			}
		}
	})
	switch {
	case unread:
		return nil, nil
	case len(bare) < len(m.Raw):
		return Parse(bare)
	}
	return m, nil
}

// lacksSchema reports whether a field is one of settings, with no output format among them.
func lacksSchema(name string, v jsontree.Value) bool {
	if f := Of(Gemini).Fields(); slices.Contains(f.Output, name) {
		return v.First(f.Schemas...) == nil
	}
	return (name == "text" || name == "output_config") && v.Get("format") == nil
}

// parseListed parses an entry of a conversation, where a preamble has no place.
func parseListed(raw []byte) (*message.Message, error) {
	m, err := Parse(raw)
	if err == nil && m.Has(message.Preamble) {
		return nil, errNoMessage
	}
	return m, err
}

// parseInputString copies a Responses input that is one string into a user message.
func parseInputString(quoted []byte) ([]*message.Message, error) {
	m, err := Parse(slices.Concat([]byte(`{"role":"user","content":`), quoted, []byte("}")))
	return []*message.Message{m}, err
}

// listFields returns the fields of the first API whose list of messages a body has.
func listFields(d *api.Document) api.Fields {
	for _, each := range all {
		if f := each.Fields(); d.Field(f.List) != nil {
			return f
		}
	}
	return api.Fields{}
}

// bodyFormat returns the format that a request body's messages prove, or else its fields.
func bodyFormat(d *api.Document) message.Format {
	if proved := message.Detect(d.Messages); proved != message.Unknown && Of(proved).Fields().List == d.List.Name {
		return proved
	}
	// Chat comes last, since its servers take fields of the others'.
	for _, each := range slices.Backward(all) {
		if each.ClaimsBody(d) {
			return each.Format()
		}
	}
	return message.Detect(d.Messages)
}
