package dialect

import (
	"bytes"
	"strconv"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// An Arrival reads a body's messages while the rest of it is on its way, when
// each part is still in the processor's cache and the client is busy sending
// the next. It only guesses where the list begins, so its work is used only if
// the whole body bears that out.
type Arrival struct {
	reader *Reader
	format message.Format

	// start is where the first message begins, or 0 until that is found, and end is just behind the last that was read.
	start, end int
	messages   []*message.Message
	last       *entry
	// wanted is how much must have arrived for another try. It doubles what is unread, which keeps the work linear.
	wanted int
}

// Arrival begins a request body of format f.
func (r *Reader) Arrival(f message.Format) *Arrival {
	return &Arrival{reader: r, format: f}
}

// Advance takes all of the body that has arrived so far.
func (a *Arrival) Advance(arrived []byte) {
	if len(arrived) < a.wanted {
		return
	}
	if a.start == 0 {
		a.findList(arrived)
	}
	for a.start > 0 && a.readMessage(arrived) {
		a.messages = append(a.messages, a.last.message)
	}
	a.wanted = 2*len(arrived) - a.end
}

func (a *Arrival) findList(arrived []byte) {
	name := []byte(strconv.Quote(Of(a.format).Fields().List))
	for c := (jsontree.Cursor{Data: arrived}); ; {
		skipped := bytes.Index(arrived[c.At:], name)
		if skipped < 0 {
			return
		}
		c.At += skipped + len(name)
		if c.Take(':') && c.Take('[') && c.Peek() == '{' {
			a.start, a.end, a.last = c.At, c.At, a.reader.rootEntries()[""]
			return
		}
	}
}

// readMessage reports whether one more has arrived whole. Any error is left for Request to find.
func (a *Arrival) readMessage(arrived []byte) bool {
	c := &jsontree.Cursor{Data: arrived, At: a.end}
	if a.end > a.start && !c.Take(',') || c.Peek() != '{' {
		return false
	}
	if expected := a.last.next.Load(); expected != nil && len(expected.raw) > len(arrived)-c.At && bytes.HasPrefix(expected.raw, arrived[c.At:]) {
		return false
	}
	e, err := a.reader.next(c, "", a.last)
	if err != nil {
		return false
	}
	a.last, a.end = e, c.At
	return true
}

// Request is [Reader.Request] for the whole body, which must begin with all that Advance was given.
func (a *Arrival) Request(body []byte) (*api.Document, error) {
	return a.reader.request(a.format, body, a)
}
