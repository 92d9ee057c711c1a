package gemini

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
)

// Framing finds the stream that was asked for without alt=sse.
func (gemini) Framing(request *url.URL, contentType string) api.Framing {
	if !strings.HasSuffix(request.Path, ":streamGenerateContent") || !strings.HasPrefix(contentType, "application/json") {
		return nil
	}
	if query := request.Query(); cmp.Or(query.Get("alt"), query.Get("$alt")) == "sse" {
		return nil
	}
	return array{}
}

// array frames a stream as one JSON array of its chunks.
type array struct{}

func (array) Events(body io.Reader) io.Reader {
	limited := &io.LimitedReader{R: body}
	decoder := jsontext.NewDecoder(limited, jsontree.Lenient)
	return api.Pieces(func(dst []byte) ([]byte, error) {
		limited.N = api.MaxFramedBytes
		if kind := decoder.PeekKind(); kind == ']' || kind == '[' && decoder.StackDepth() == 0 {
			_, err := decoder.ReadToken()
			return dst, err
		}
		chunk, err := decoder.ReadValue()
		if err != nil {
			return dst, err
		}
		return appendEvent(dst, chunk), nil
	})
}

func (array) Frames(events io.Reader) io.Reader {
	next, separator := api.SplitEvents(events), "["
	return api.Pieces(func(dst []byte) ([]byte, error) {
		event, err := next()
		if len(event.Data) == 0 {
			event.Data = bytes.TrimSpace(event.Raw) // an error is bare
		}
		if len(event.Data) > 0 {
			dst = append(append(dst, separator...), event.Data...)
			separator = ",\r\n"
		} else if len(event.Raw) > 0 {
			dst = append(dst, '\n') // it keeps the connection alive
		}
		if errors.Is(err, io.EOF) {
			if separator == "[" {
				dst = append(dst, '[')
			}
			dst = append(dst, ']')
		}
		return dst, err
	})
}
