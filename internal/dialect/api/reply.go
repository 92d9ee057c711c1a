package api

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A Stage is what a frame means for the reply.
type Stage uint8

// The stages of a reply.
const (
	// Idle frames are keep-alives.
	Idle Stage = iota
	// Opening frames announce a reply, which a server may do before it has checked the request.
	Opening
	Content
	// Final frames end the reply. Its usage is complete.
	Final
	Failed
)

// A Frame is a piece of a reply that can be passed on by itself: an event, a
// keep-alive, or the whole of a reply that is not streamed.
type Frame struct {
	// Raw is the bytes that arrived. They last until the next call of Next.
	Raw     []byte
	Stage   Stage
	Failure *Failure // if the stage is Failed
	// Name and Data are those of a server-sent event. Data is the frame's own.
	Name string
	Data []byte
	// ID is the reply's, in the frames that state it.
	ID string
	// Events is what happens in it.
	Events []message.Event
	// Ending, unless nil, is what an Encoder writes in place of the frame's own.
	Ending *Ending
}

// AppendEvent appends a server-sent event, whose name may be empty.
func AppendEvent(dst []byte, name string, data []byte) []byte {
	if name != "" {
		dst = fmt.Appendf(dst, "event: %s\n", name)
	}
	for line := range bytes.Lines(data) {
		dst = fmt.Appendf(dst, "data: %s\n", bytes.TrimRight(line, "\r\n"))
	}
	return append(dst, '\n')
}

// maxFrameBytes bounds the memory for a frame. A longer one is passed on in
// pieces, unread. Only inline images make one so long.
const maxFrameBytes = 32 << 20

// A Reply splits a response body into frames, and reads its usage on the way.
type Reply struct {
	status   int
	streamed bool
	body     *bufio.Reader
	meter    Meter
	decoder  Decoder
	frame    []byte
	// overlong is set while the rest of a frame beyond maxFrameBytes goes by.
	overlong bool
}

// NewReply reads a response whose body is not compressed. Some servers leave a
// stream unlabelled, so it takes whether one was asked for.
func NewReply(d Dialect, response *http.Response, streamAsked bool) *Reply {
	label := strings.ToLower(response.Header.Get("Content-Type"))
	r := &Reply{
		status: response.StatusCode,
		streamed: strings.HasPrefix(label, "text/event-stream") ||
			streamAsked && response.StatusCode == http.StatusOK && !strings.Contains(label, "json"),
		body: bufio.NewReader(response.Body),
	}
	r.decoder = d.NewDecoder(&r.meter)
	return r
}

// Streamed reports whether the reply is a stream of events.
func (r *Reply) Streamed() bool { return r.streamed }

// Usage returns what the provider has reported so far.
func (r *Reply) Usage() Usage { return r.meter.total() }

// Unbound counts the blocks of thinking that the provider found bound to
// another prefix, and dropped or let through instead of refusing the request.
func (r *Reply) Unbound() int { return r.meter.unbound }

// Next returns the next frame as soon as it has arrived. As with io.Reader, a
// frame may come with an error, and the frames joined are exactly the body.
func (r *Reply) Next() (Frame, error) {
	if r.streamed {
		return r.nextEvent()
	}
	return r.nextWhole()
}

func (r *Reply) nextWhole() (Frame, error) {
	if _, err := r.body.Peek(1); err != nil {
		return Frame{}, err
	}
	// Busy providers send blank lines until the reply is ready.
	if arrived, _ := r.body.Peek(r.body.Buffered()); len(bytes.Trim(arrived, " \t\r\n")) == 0 {
		_, err := r.body.Discard(len(arrived))
		return Frame{Raw: arrived}, err
	}
	body, err := io.ReadAll(io.LimitReader(r.body, maxFrameBytes))
	if err != nil || r.overlong || len(body) == maxFrameBytes {
		r.overlong = true
		return Frame{Raw: body, Stage: Content}, err
	}
	frame := Frame{Raw: body, Stage: Final, Failure: readWhole(r.decoder, r.status, body)}
	if frame.Failure != nil {
		frame.Stage = Failed
	}
	return frame, io.EOF
}

func readWhole(d Decoder, status int, body []byte) *Failure {
	if status >= http.StatusMultipleChoices {
		return readRefusal(status, body)
	}
	d.Whole(body)
	if e := errorIn(body); e != nil {
		return ReadFailure(e) // a gateway had already sent its 200
	}
	return nil
}

// errorIn returns an object's error, or nil.
func errorIn(object []byte) jsontext.Value {
	if !bytes.Contains(object, []byte(`"error"`)) {
		return nil
	}
	e := jsontree.Decode[struct {
		Error jsontext.Value `json:"error"`
	}](object).Error
	if !jsontree.Present(e) {
		return nil
	}
	return e
}

func (r *Reply) nextEvent() (Frame, error) {
	r.frame = r.frame[:0]
	for start := 0; ; {
		piece, err := r.body.ReadSlice('\n')
		r.frame = append(r.frame, piece...)
		whole := err == nil
		if !whole && !errors.Is(err, bufio.ErrBufferFull) {
			return r.readEvent(), err
		}
		if whole && endsFrame(r.frame[start:], start == 0) {
			frame := r.readEvent()
			r.overlong = false
			return frame, nil
		}
		if len(r.frame) >= maxFrameBytes {
			r.overlong = true
			return r.readEvent(), nil
		}
		if whole {
			start = len(r.frame)
		}
	}
}

// endsFrame reports whether a line is the empty one after an event, or by itself a keep-alive.
func endsFrame(line []byte, first bool) bool {
	return string(line) == "\n" || string(line) == "\r\n" || first && (line[0] == ':' || len(bytes.TrimSpace(line)) == 0)
}

// readEvent reads the frame that has been gathered. Servers fail, idle and end alike on every API.
func (r *Reply) readEvent() Frame {
	f := Frame{Raw: r.frame, Stage: Content}
	if r.overlong {
		return f
	}
	f.Name, f.Data = splitEvent(r.frame)
	name := f.Name
	r.decoder.Event(&f)
	switch {
	case name == "error" || f.Name == "error" || errorIn(f.Data) != nil:
		f.Stage, f.Failure, f.Events = Failed, ReadFailure(f.Data), nil
	case string(f.Data) == "[DONE]":
		f.Stage = Final
	case f.Name == "ping", f.Name == "keepalive":
		f.Stage = Idle
	case len(f.Data) == 0 && f.Stage == Content:
		f.Stage = Idle
		// Some servers answer a request for a stream with a bare error.
		if bare := errorIn(r.frame); bare != nil {
			f.Stage, f.Failure = Failed, ReadFailure(bare)
		}
	}
	return f
}

// splitEvent returns the name and the data of a server-sent event.
func splitEvent(frame []byte) (name string, data []byte) {
	for line := range bytes.Lines(bytes.TrimPrefix(frame, []byte("\uFEFF"))) {
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "event":
			name = string(bytes.TrimSpace(value))
		case "data":
			data = append(data, value...)
		}
	}
	return name, bytes.TrimSpace(data)
}
