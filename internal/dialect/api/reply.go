package api

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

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
	// id is the reply's, which each chunk of a Chat stream repeats.
	id jsontext.Value
}

// Continuing returns the frame's bytes as part of the stream that another
// attempt opened. SDKs drop a chunk whose id is not that of the first.
func (f Frame) Continuing(opening Frame) []byte {
	if f.id.Kind() != '"' || opening.id.Kind() != '"' {
		return f.Raw
	}
	return bytes.Replace(f.Raw, f.id, opening.id, 1)
}

// maxFrameBytes bounds the memory for a frame. A longer one is passed on in
// pieces, unread. Only inline images make one so long.
const maxFrameBytes = 32 << 20

// A Reply splits a response body into frames, and reads its usage on the way.
type Reply struct {
	status   int
	streamed bool
	body     *bufio.Reader
	meter    meter
	frame    []byte
	// overlong is set while the rest of a frame beyond maxFrameBytes goes by.
	overlong bool
	// begun is set by the first event with content.
	begun bool
}

// NewReply reads a response whose body is not compressed. Some servers leave a
// stream unlabelled, so it takes whether one was asked for.
func NewReply(format message.Format, response *http.Response, streamAsked bool) *Reply {
	label := strings.ToLower(response.Header.Get("Content-Type"))
	return &Reply{
		status: response.StatusCode,
		streamed: strings.HasPrefix(label, "text/event-stream") ||
			streamAsked && response.StatusCode == http.StatusOK && !strings.Contains(label, "json"),
		body:  bufio.NewReader(response.Body),
		meter: meter{format: format},
	}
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
	frame := Frame{Raw: body, Stage: Final, Failure: r.meter.readWhole(r.status, body)}
	if frame.Failure != nil {
		frame.Stage = Failed
	}
	return frame, io.EOF
}

// ReadWhole reads a reply that was not streamed. The failure is nil if it has none.
func ReadWhole(format message.Format, status int, body []byte) (Usage, *Failure) {
	m := meter{format: format}
	failure := m.readWhole(status, body)
	return m.total(), failure
}

func (m *meter) readWhole(status int, body []byte) *Failure {
	if status >= http.StatusMultipleChoices {
		failure := ReadFailure(body)
		if status == http.StatusRequestEntityTooLarge && failure.Cause == OtherCause {
			failure.Cause = Bulk
		}
		return failure
	}
	whole := decode[eventFields](body)
	if m.read(&whole.replyFields); present(whole.Error) {
		return ReadFailure(whole.Error) // a gateway had already sent its 200
	}
	return nil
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

// eventFields is the union of the three APIs' events.
type eventFields struct {
	replyFields
	Type     string         `json:"type"`
	ID       jsontext.Value `json:"id"`
	Error    jsontext.Value `json:"error"`
	Message  jsontext.Value `json:"message"` // the reply so far, or an error's text
	Block    typed          `json:"content_block"`
	Response struct {
		replyFields
		Error jsontext.Value `json:"error"`
	} `json:"response"`
}

// readEvent reads the frame that has been gathered.
func (r *Reply) readEvent() Frame {
	frame := Frame{Raw: r.frame, Stage: Content}
	if r.overlong {
		return frame
	}
	name, data := splitEvent(r.frame)
	event := decode[eventFields](data)
	frame.id = event.ID
	if event.Type != "" && name != "error" {
		name = event.Type
	}
	r.meter.see(event.Block.Type)
	r.meter.read(&event.replyFields)
	r.meter.read(&event.Response.replyFields)

	switch {
	case name == "error" || present(event.Error):
		frame.Stage, frame.Failure = Failed, ReadFailure(data)
	case name == "response.failed":
		frame.Stage, frame.Failure = Failed, ReadFailure(event.Response.Error)
	case name == "message_start":
		frame.Stage = Opening
		r.meter.read(new(decode[replyFields](event.Message)))
	case name == "message_stop", name == "response.completed", name == "response.incomplete", string(data) == "[DONE]":
		frame.Stage = Final
	case name == "response.created", name == "response.queued", name == "response.in_progress", !r.begun && onlyRole(data):
		frame.Stage = Opening
	case name == "ping", name == "keepalive":
		frame.Stage = Idle
	case len(data) == 0:
		frame.Stage = Idle
		// Some servers answer a request for a stream with a bare error.
		if bare := decode[eventFields](r.frame); present(bare.Error) {
			frame.Stage, frame.Failure = Failed, ReadFailure(bare.Error)
		}
	}
	r.begun = r.begun || frame.Stage == Content
	return frame
}

// onlyRole reports whether a Chat chunk says who speaks, and nothing more.
func onlyRole(chunk []byte) bool {
	choices := decode[struct {
		Choices []struct {
			Delta  map[string]jsontext.Value `json:"delta"`
			Finish string                    `json:"finish_reason"`
		} `json:"choices"`
	}](chunk).Choices
	if len(choices) != 1 || choices[0].Finish != "" || !present(choices[0].Delta["role"]) {
		return false
	}
	for name, value := range choices[0].Delta {
		if name != "role" && present(value) && string(value) != `""` {
			return false
		}
	}
	return true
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
