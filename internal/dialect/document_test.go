package dialect_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

const (
	question = `{"role":"user","content":"où?"}`
	answer   = `{"role":"assistant","content":"ici"}`
)

func read(t *testing.T, text string) *api.Document {
	t.Helper()
	d, err := dialect.ReadDocument([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return d
}

func sameIDs(a, b []*message.Message) bool {
	return slices.EqualFunc(a, b, func(a, b *message.Message) bool { return a.ID == b.ID })
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

// savedForms maps ways to save the question and the answer to how the answer alone is rendered.
var savedForms = map[string]string{
	question + "\r" + answer + "\r":                         answer + "\n",
	question + answer:                                       answer + "\n",
	question + "\n" + answer:                                answer + "\n",
	"\ufeff\r\n" + question + " \r\n\r\n" + answer + "\r\n": answer + "\n",
	utf16(unicode.LittleEndian, question+"\r\n"+answer):     answer + "\n",
	utf16(unicode.BigEndian, "["+question+","+answer+"]"):   "[" + answer + "]",
	"{\n  \"role\": \"user\",\n  \"content\": \"où?\"\n}\n{\r\n  \"role\":\"assistant\",\r\n  \"content\":\"ici\"\r\n}": answer + "\n",
	"[\n " + question + ",\n " + answer + "\n]\n":                           "[" + answer + "]\n",
	"{\n \"messages\": [" + question + ", " + answer + "],\n \"n\": 1.0\n}": "{\n \"messages\": [" + answer + "],\n \"n\": 1.0\n}",
	`{"model":"m","input":[` + question + "," + answer + `]}`:               `{"model":"m","input":[` + answer + `]}`,
}

func TestSavedFormsReadAlike(t *testing.T) {
	want := []*message.Message{parse(question), parse(answer)}
	for text, rendered := range savedForms {
		d := read(t, text)
		if !sameIDs(d.Messages, want) {
			t.Fatalf("%q holds %s", text, messagetest.Lines(d.Messages))
		}
		if got := string(d.Render(d.Messages[1:])); got != rendered {
			t.Errorf("%q renders as %q, want %q", text, got, rendered)
		}
	}
}

func TestInputAsOneString(t *testing.T) {
	const body = `{"input":"où?","model":"m"}`
	d := read(t, body)
	if d.Format != dialect.Responses || !sameIDs(d.Messages, []*message.Message{parse(question)}) || string(d.Render(d.Messages)) != body {
		t.Errorf("got format %q and %s", d.Format, d.Render(d.Messages))
	}
	if got, want := string(d.Render([]*message.Message{parse(answer)})), `{"input":[`+answer+`],"model":"m"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if d := read(t, `{"type":"custom_tool_call","call_id":"a","input":"x"}`); !d.Messages[0].Has(message.Call) {
		t.Error("an item with an input was taken for a body")
	}
}

const fullBody = `{"system":"be brief","model":"m\u0031","text":{"verbosity":"low"},"instructions":null,"messages":[` + question +
	`],"tools":[{"type":"mcp","authorization":"SECRET","headers":{"key":"SECRET"}}],"output_config":{"format":{}},"stream": true}`

func TestRequestFields(t *testing.T) {
	proxied, err := dialect.NewReader(1<<20).Request(dialect.Anthropic, []byte(fullBody))
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range []*api.Document{read(t, fullBody), proxied} {
		want := `[{"tools":[{"type":"mcp"}]},{"system":"be brief"},{"output_config":{"format":{}}}]`
		if got := string(message.AppendArray(nil, d.Preamble)); got != want {
			t.Errorf("the preamble is %s, want %s", got, want)
		}
		if d.Format != dialect.Anthropic || d.Model != "m1" || string(d.Field("stream")) != "true" || d.Field("seed") != nil {
			t.Errorf("got format %q, model %q, stream %s, seed %s", d.Format, d.Model, d.Field("stream"), d.Field("seed"))
		}
		if got := string(d.Render(d.Messages)); got != fullBody {
			t.Errorf("it renders as %s", got)
		}
	}
}

func TestABodyProvesItsFormat(t *testing.T) {
	for fields, want := range map[string]message.Format{
		`"model":"m"`:                   message.Unknown,
		`"tools":[{"function":{}}]`:     dialect.Chat,
		`"max_completion_tokens":9`:     dialect.Chat,
		`"tools":[{"input_schema":{}}]`: dialect.Anthropic,
	} {
		if got := read(t, `{`+fields+`,"messages":[`+question+`]}`).Format; got != want {
			t.Errorf("%s proves %q, want %q", fields, got, want)
		}
	}
}

var badDocuments = map[string]string{
	"":                                     "no messages",
	"\ufeff \n\n":                          "no messages",
	`{"messages":[]}`:                      "no messages",
	"hello":                                "line 1: not valid JSON: found 'h', want one JSON message a line",
	question + "\n\n" + answer[:20] + "\n": "line 3: the JSON ends too soon",
	"[\n" + question + ",\n" + answer + "\n\n":                       "line 3: the JSON ends too soon",
	"[\n" + question + "\n" + answer + "]":                           "line 3: not valid JSON: found '{', want ',' or ']'",
	"[" + question + ",\n]":                                          "line 1: not valid JSON: remove the comma before ']'",
	"[" + question + "]\n[]":                                         "line 2: not valid JSON: found '[', want nothing more",
	question + "\n" + answer + ",\n":                                 "line 2: not valid JSON: found ','",
	question + "\n{'role':'user'}":                                   "line 2: not valid JSON: invalid character '\\''",
	question + "\n42":                                                "line 2: not a message",
	question + "\n" + `{"tools":[1]}`:                                "line 2: not a message",
	question + "\n" + `{"role":"robot"}`:                             `line 2: unknown role "robot"`,
	`{"role":"user","content":7}`:                                    `line 1: "content" must be a string or a list`,
	"{\n\"messages\":\n{}}":                                          `line 3: "messages" must be a list`,
	"{\"messages\":[]}\n{\"messages\":[]}":                           "line 2: more follows a request body",
	`{"type":"user","message":` + question + `}`:                     `line 1: no entry has a "role"`,
	sketches["tool"] + "\n" + `{"type":"note"}`:                      "line 2: not a message",
	sketches["tool"] + "\n" + sketches["use"]:                        "line 2: this message is in the anthropic format, but earlier ones are in the chat format",
	question + "\n" + strings.Repeat("[", 100_000):                   "line 2: a message is nested more than 500 levels deep",
	strings.Repeat(question+"\n", 700) + strings.Repeat("{}\n", 900): "line 701: not a message",
}

func TestBadDocumentsGetTheLineAndTheCause(t *testing.T) {
	for text, want := range badDocuments {
		if _, err := dialect.ReadDocument([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

func TestDocumentsRenderAsTheyCame(t *testing.T) {
	eachConversation(t, func(t *testing.T, f message.Format, messages []*message.Message) {
		messages = slices.Repeat(messages, 5) // more than one batch
		for _, data := range [][]byte{messagetest.Lines(messages), message.AppendArray(nil, messages), messagetest.Body(f, "m", messages)} {
			if d := read(t, string(data)); d.Format != f || !bytes.Equal(d.Render(d.Messages), data) {
				t.Fatalf("%.80s came back changed, as format %q", data, d.Format)
			}
		}
	})
}
