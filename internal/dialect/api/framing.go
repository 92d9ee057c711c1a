package api

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// A Framing is a way to stream other than server-sent events. A stream is turned
// into those as it arrives, and back as it leaves, so nothing in between knows of it.
type Framing interface {
	// Events returns a framed body as server-sent events.
	Events(body io.Reader) io.Reader
	// Frames is the inverse, also of the events that an Encoder wrote.
	Frames(events io.Reader) io.Reader
}

// A Framer is a Dialect that has such a way.
type Framer interface {
	// Framing returns that of a successful response, or nil.
	Framing(request *url.URL, contentType string) Framing
}

// MaxFramedBytes bounds one event in a Framing, which cannot pass it on in pieces.
const MaxFramedBytes = 64 << 20

// Unframe returns a response as NewReply reads it, and the framing that it had, or nil.
func Unframe(d Dialect, request *url.URL, response *http.Response) (*http.Response, Framing) {
	framer, ok := d.(Framer)
	if !ok || response.StatusCode != http.StatusOK {
		return response, nil
	}
	framing := framer.Framing(request, strings.ToLower(response.Header.Get("Content-Type")))
	if framing == nil {
		return response, nil
	}
	return &http.Response{
		StatusCode: response.StatusCode, Header: http.Header{"Content-Type": {"text/event-stream"}},
		Body: io.NopCloser(framing.Events(response.Body)),
	}, framing
}

// Pieces returns a reader of what next appends, call by call, until that fails.
func Pieces(next func(dst []byte) ([]byte, error)) io.Reader { return &pieces{next: next} }

type pieces struct {
	next          func(dst []byte) ([]byte, error)
	buffer, ready []byte
	err           error
}

func (p *pieces) Read(into []byte) (int, error) {
	for len(p.ready) == 0 {
		if p.err != nil {
			return 0, p.err
		}
		p.buffer, p.err = p.next(p.buffer[:0])
		p.ready = p.buffer
	}
	n := copy(into, p.ready)
	p.ready = p.ready[n:]
	return n, nil
}

// SplitEvents returns a function that reads the next server-sent event into a frame's
// Raw, Name and Data. A frame may come with io.EOF, but with no other error.
func SplitEvents(events io.Reader) func() (Frame, error) {
	lines := bufio.NewReader(events)
	return func() (f Frame, err error) {
		for ended := false; !ended && err == nil; {
			var line []byte
			line, err = lines.ReadBytes('\n')
			ended = err == nil && endsFrame(line, len(f.Raw) == 0)
			f.Raw = append(f.Raw, line...)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return Frame{}, err
		}
		f.Name, f.Data = splitEvent(f.Raw)
		return f, err
	}
}

// AppendOnOneLine appends JSON without its line breaks.
func AppendOnOneLine(dst, data []byte) []byte {
	for line := range bytes.Lines(data) {
		dst = append(dst, bytes.Trim(line, " \t\r\n")...)
	}
	return dst
}
