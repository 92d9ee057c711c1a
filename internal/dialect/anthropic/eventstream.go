package anthropic

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/aws/smithy-go/eventstream"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
)

// Framing finds Bedrock's stream.
func (anthropic) Framing(_ *url.URL, contentType string) api.Framing {
	if !strings.HasPrefix(contentType, "application/vnd.amazon.eventstream") {
		return nil
	}
	return eventStream{}
}

// eventStream is AWS's binary framing, in which each message wraps one of the API's events.
type eventStream struct{}

// originalField holds an event's message as it arrived, so that one that is not rewritten leaves as it came.
const originalField = "original: "

type chunk struct {
	Event []byte `json:"bytes"`
}

type exception struct {
	Message string `json:"message"`
}

type errorEvent struct {
	Type  string `json:"type"`
	Error struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
}

func (eventStream) Events(body io.Reader) io.Reader {
	decoder := eventstream.NewDecoder()
	var original bytes.Buffer
	return api.Pieces(func(dst []byte) ([]byte, error) {
		original.Reset()
		m, err := decoder.Decode(io.TeeReader(io.LimitReader(body, api.MaxFramedBytes), &original), nil)
		if errors.Is(err, io.EOF) && original.Len() > 0 {
			return dst, io.ErrUnexpectedEOF
		} else if err != nil {
			return dst, err
		}
		dst = base64.StdEncoding.AppendEncode(append(dst, originalField...), original.Bytes())
		name, data := unwrap(m)
		return api.AppendEvent(append(dst, '\n'), name, data), nil
	})
}

// unwrap returns the event in a message. One of a kind that the API lacks has no data.
func unwrap(m eventstream.Message) (name string, data []byte) {
	header := func(name string) string {
		if value := m.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	switch kind := cmp.Or(header(":exception-type"), header(":error-code")); {
	case kind != "":
		e := errorEvent{Type: "error"}
		e.Error.Type, e.Error.Message = kind, cmp.Or(jsontree.Decode[exception](m.Payload).Message, header(":error-message"), kind)
		return "error", jsontree.Encode(e)
	case header(":event-type") == "chunk":
		return "", jsontree.Decode[chunk](m.Payload).Event
	}
	return "", nil
}

func (eventStream) Frames(events io.Reader) io.Reader {
	next, encoder := api.SplitEvents(events), eventstream.NewEncoder()
	return api.Pieces(func(dst []byte) ([]byte, error) {
		event, err := next()
		if rest, unchanged := bytes.CutPrefix(event.Raw, []byte(originalField)); unchanged {
			original, _, _ := bytes.Cut(rest, []byte("\n"))
			dst, _ = base64.StdEncoding.AppendDecode(dst, original) // Events wrote it
		} else if len(event.Data) > 0 {
			out := bytes.NewBuffer(dst)
			err = cmp.Or(encoder.Encode(out, wrap(event)), err)
			dst = out.Bytes()
		}
		return dst, err
	})
}

// exceptions are Bedrock's names for the API's errors.
var exceptions = map[string]string{
	"api_error": "internalServerException", "overloaded_error": "serviceUnavailableException", "rate_limit_error": "throttlingException",
}

func wrap(event api.Frame) eventstream.Message {
	messageType, kind, payload := "event", "chunk", jsontree.Encode(chunk{event.Data})
	switch event.Name {
	case "ping":
		kind, payload = "ping", []byte("{}") // Bedrock has none, and clients pass over a kind that they do not know
	case "error":
		e := jsontree.Decode[errorEvent](event.Data).Error
		messageType, kind, payload = "exception", e.Type, jsontree.Encode(exception{e.Message})
		if !strings.HasSuffix(kind, "Exception") {
			kind = cmp.Or(exceptions[kind], "validationException")
		}
	}
	m := eventstream.Message{Payload: payload}
	m.Headers.Set(":"+messageType+"-type", eventstream.StringValue(kind))
	m.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	m.Headers.Set(":message-type", eventstream.StringValue(messageType))
	return m
}
