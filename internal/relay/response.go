package relay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
)

// holdTime is how long a 200 may be held back while it has said nothing of the
// answer. A provider may still refuse the request then, and if it does so in
// time the client sees nothing of that attempt. If it does so later, the next
// attempt's reply carries on from the opening that the client already has.
const holdTime = 250 * time.Millisecond

// maxHeldBytes ends the hold sooner if the opening is this long.
const maxHeldBytes = 4 << 20

// respond sends views until the provider takes one, or no other would help.
func (x *exchange) respond(began time.Time) (*http.Response, error) {
	c, err := x.send(began)
	for ; err == nil; c, err = x.resend(c) {
		if c.reply == nil {
			c.record(nil)
			x.release()
			x.describe(c.response.Header)
			return c.response, nil
		}
		first := &firstReply{x: x, streamed: c.reply.Streamed(), call: c}
		retry, err := first.hold()
		if err != nil {
			_ = c.close()
			return nil, err
		}
		if !retry {
			return x.answer(first), nil
		}
	}
	return nil, err
}

// resend ends a call that failed, and makes another attempt.
func (x *exchange) resend(failed *call) (*call, error) {
	// Only then, since another recovery may refold and wait for a summary.
	if recoveries := x.lessons.recoveries; recoveries[len(recoveries)-1] == FromCrowding {
		defer x.turn.extend()()
	}
	_ = failed.close()
	return x.send(time.Now())
}

// answer returns the client's response to the view that the provider took.
func (x *exchange) answer(first *firstReply) *http.Response {
	// The call keeps the body that it reads from.
	response, framing := *first.call.response, first.call.framing
	body := &replyBody{source: first}
	if mayRecall := first.call.body != nil || !first.answered && x.fold.Recall.Tools != nil; mayRecall && x.route.Purpose == api.Generate && response.StatusCode == http.StatusOK {
		recalling := newRecalling(first)
		body.source = recalling
		if first.streamed || !first.answered {
			forgetLength(&response)
		} else {
			response, body = recalling.whole(response)
		}
	} else if !first.answered {
		forgetLength(&response)
	}
	if body.err == nil && len(first.held) > 0 {
		body.ready, body.err = body.more()
	}
	response.Body = body
	if framing != nil {
		forgetLength(&response)
		response.Body = readCloser{framing.Frames(body), body}
	}
	x.describe(response.Header)
	return &response
}

// A replyBody is the client's end of a reply.
type replyBody struct {
	source
	// ready is what the client has yet to read, and err is what follows it.
	ready []byte
	err   error
}

// A source makes a reply's bytes. It records the usage before it gives the frame that ends the reply.
type source interface {
	// more returns the next bytes, which may be none. They last until it is called again.
	more() ([]byte, error)
	// Close may be called during more.
	Close() error
}

func (b *replyBody) Read(p []byte) (int, error) {
	for len(b.ready) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		b.ready, b.err = b.more()
	}
	n := copy(p, b.ready)
	b.ready = b.ready[n:]
	return n, nil
}

// A firstReply is the provider's reply to a view. If that turns out to be a refusal, it goes on with the reply to another.
type firstReply struct {
	x        *exchange
	streamed bool
	// held is what arrived during the hold.
	held []arrival
	// answered is set by the first frame beyond the opening. Until then another
	// call can take this one's place.
	answered bool
	// opener is the call whose opening the client has, under that id. It gets no second one.
	opener *call
	id     string

	mu     sync.Mutex // guards the rest against a Close during a Read
	call   *call
	closed bool
}

// hold reads the opening of the reply, and reports whether to try again.
func (r *firstReply) hold() (retry bool, err error) {
	var deadline <-chan time.Time
	if response := r.call.response; response.StatusCode == http.StatusOK && (r.streamed || response.ContentLength < 0) {
		deadline = r.x.t.config.After(holdTime)
	}
	for size := 0; !r.answered && size < maxHeldBytes; {
		arrived, ok := r.call.next(deadline)
		if !ok {
			break
		}
		if retry, err := r.x.recover(arrived.Failure); retry || err != nil {
			return retry, err
		}
		if arrived.err != nil && !errors.Is(arrived.err, io.EOF) {
			return false, fmt.Errorf("read the reply: %w", arrived.err)
		}
		arrived = r.accept(arrived)
		if !r.answered {
			arrived.Raw = slices.Clone(arrived.Raw)
		}
		r.held = append(r.held, arrived)
		size += len(arrived.Raw)
		if arrived.Stage == api.Opening && !r.x.route.Format.Placement().ItemReplies {
			break // only on that API does a refusal follow an opening as a rule
		}
	}
	return false, nil
}

// accept fits a frame to the opening that the client has.
func (r *firstReply) accept(arrived arrival) arrival {
	switch replaced := r.opener != nil && r.opener != r.call; {
	case replaced && arrived.Stage == api.Opening:
		arrived.Frame = api.Frame{}
	case replaced && arrived.Stage == api.Content && arrived.ID != "":
		// SDKs drop a chunk whose id is not that of the first.
		arrived.Raw = api.AppendEvent(nil, arrived.Name, jsontree.With(arrived.Data, "id", jsontree.Encode(r.id)))
	case arrived.Stage == api.Opening:
		r.opener, r.id = r.call, arrived.ID
	}
	if !r.answered && (arrived.Stage > api.Opening || arrived.err != nil) {
		r.answered = true
		r.x.taken(arrived.Stage != api.Failed)
	}
	return arrived
}

// next returns the next frame for the client.
func (r *firstReply) next() arrival {
	if len(r.held) > 0 {
		arrived := r.held[0]
		r.held = r.held[1:]
		return arrived
	}
	for {
		arrived, _ := r.call.next(nil)
		if r.answered {
			return r.accept(arrived)
		}
		retry, err := r.x.recover(arrived.Failure)
		if retry {
			if err = r.replace(); err == nil {
				continue
			}
		}
		return r.accept(r.x.reshape(r.call, arrived, r.streamed, err))
	}
}

func (r *firstReply) more() ([]byte, error) {
	arrived := r.next()
	if arrived.ends() {
		r.call.record(nil)
	}
	return arrived.Raw, arrived.err
}

// replace puts a new call in the place of one that failed after the hold.
func (r *firstReply) replace() error {
	c, err := r.x.resend(r.call)
	if err != nil {
		return err
	}
	return r.follow(c)
}

// follow makes a call the one that is read and closed.
func (r *firstReply) follow(c *call) error {
	r.mu.Lock()
	closed := r.closed
	if !closed && c.reply != nil {
		r.call = c
	}
	r.mu.Unlock()
	switch {
	case closed:
		return errors.Join(http.ErrBodyReadAfterClose, c.close())
	case c.reply == nil:
		return errors.Join(errUnknownEncoding, c.close())
	}
	return nil
}

// reshape fits a failure that comes after the client has had its 200 into the
// kind of body that it is reading. The error is pleat's own, or nil.
func (x *exchange) reshape(c *call, arrived arrival, streamed bool, err error) arrival {
	r, refused := errors.AsType[refusal](err)
	switch status := c.response.StatusCode; {
	case refused && !streamed:
		return arrival{api.Frame{Raw: x.dialect().WriteProblem(r.Problem), Stage: api.Failed}, io.EOF}
	case refused:
	case err != nil:
		return arrival{err: err}
	case streamed && !c.reply.Streamed() && arrived.Failure != nil:
		r.Problem = api.Problem{
			Status: status, Code: "pleat_retry_refused",
			Message: fmt.Sprintf("the provider answered a retry with %d: %s", status, cmp.Or(arrived.Failure.Message, "no message")),
		}
	default:
		return arrived
	}
	return arrival{api.Frame{Raw: x.dialect().WriteProblemEvent(r.Problem), Stage: api.Failed}, io.EOF}
}

// Close ends the call to the provider, and records what usage it had given.
func (r *firstReply) Close() error {
	r.mu.Lock()
	r.closed = true
	c := r.call
	r.mu.Unlock()
	return c.close()
}
