package relay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
)

// holdTime is how long a 200 may be held back while it has said nothing of the
// answer. A provider may still refuse the request then, and if it does so in
// time the client sees nothing of that attempt. If it does so later, the next
// attempt's reply carries on from the opening that the client already has.
const holdTime = 250 * time.Millisecond

// maxHeldBytes ends the hold sooner if the opening is this long.
const maxHeldBytes = 4 << 20

// An attempt is one view, and the provider's reply to it.
type attempt struct {
	view     *engine.View
	response *http.Response
	// reply is nil if the response is in an encoding that cannot be read.
	reply *api.Reply
	// arriving, unless nil, will have the result of a read that outlasted the hold.
	arriving chan arrival
}

// An arrival is the result of reading one frame.
type arrival struct {
	api.Frame
	err     error
	usage   api.Usage
	unbound int
}

func (x *exchange) attempt(began time.Time) (*attempt, error) {
	response, err := x.send(began) //nolint:bodyclose // the attempt owns it
	if err != nil {
		return nil, err
	}
	a := &attempt{view: x.view, response: response}
	readable, err := plain(response)
	if err != nil {
		a.close()
		return nil, fmt.Errorf("decompress the reply: %w", err)
	}
	if readable {
		a.reply = api.NewReply(dialect.Of(x.route.Format), response, x.settings.Stream)
	}
	return a, nil
}

func (a *attempt) close() { _ = a.response.Body.Close() }

func (a *attempt) read() arrival {
	frame, err := a.reply.Next()
	return arrival{frame, err, a.reply.Usage(), a.reply.Unbound()}
}

// next returns the next frame, unless the deadline comes first. A nil one never does.
func (a *attempt) next(deadline <-chan time.Time) (arrival, bool) {
	if a.arriving == nil {
		if deadline == nil {
			return a.read(), true
		}
		arriving := make(chan arrival, 1)
		go func() { arriving <- a.read() }()
		a.arriving = arriving
	}
	select {
	case arrived := <-a.arriving:
		a.arriving = nil
		return arrived, true
	case <-deadline:
		return arrival{}, false
	}
}

// respond sends views until the provider takes one, or no other would help.
func (x *exchange) respond(began time.Time) (*http.Response, error) {
	for ; ; began = time.Now() {
		a, err := x.attempt(began)
		if err != nil {
			return nil, err
		}
		if a.reply != nil {
			body := &replyBody{x: x, streamed: a.reply.Streamed(), attempt: a}
			retry, err := body.hold()
			if retry || err != nil {
				a.close()
				if err != nil {
					return nil, err
				}
				continue
			}
			// The attempt keeps the body that it reads from.
			response := *a.response
			if response.Body = body; !body.answered {
				forgetLength(&response)
			}
			x.describe(response.Header)
			return &response, nil
		}
		x.release()
		x.describe(a.response.Header)
		return a.response, nil
	}
}

// A replyBody passes a reply on frame by frame, and reports its usage before
// the frame that ends it.
type replyBody struct {
	x        *exchange
	streamed bool
	// ready is what the client has yet to read, and err is what follows it.
	ready []byte
	err   error
	// answered is set by the first frame beyond the opening. Until then another
	// attempt can take this one's place.
	answered bool
	// opener is the attempt whose opening the client has. It gets no second one.
	opener  *attempt
	opening api.Frame

	mu       sync.Mutex // guards the rest against a Close during a Read
	attempt  *attempt
	usage    api.Usage
	unbound  int
	reported bool
	closed   bool
}

// hold reads the opening of the reply, and reports whether to try again.
func (b *replyBody) hold() (retry bool, err error) {
	var deadline <-chan time.Time
	if r := b.attempt.response; r.StatusCode == http.StatusOK && (b.streamed || r.ContentLength < 0) {
		deadline = b.x.t.config.After(holdTime)
	}
	var held []byte
	for !b.answered && len(held) < maxHeldBytes {
		arrived, ok := b.attempt.next(deadline)
		if !ok {
			break
		}
		if retry, err := b.x.recover(arrived.Failure); retry || err != nil {
			return retry, err
		}
		if arrived.err != nil && !errors.Is(arrived.err, io.EOF) {
			return false, fmt.Errorf("read the reply: %w", arrived.err)
		}
		b.accept(arrived)
		held = append(held, arrived.Raw...)
		if arrived.Stage == api.Opening && !b.x.route.Format.Placement().ItemReplies {
			break // only on that API does a refusal follow an opening as a rule
		}
	}
	b.ready = held
	return false, nil
}

// accept makes a frame ready for the client.
func (b *replyBody) accept(arrived arrival) {
	b.ready, b.err = arrived.Raw, arrived.err
	switch spliced := b.opener != nil && b.opener != b.attempt; {
	case spliced && arrived.Stage == api.Opening:
		b.ready = nil
	case spliced:
		if arrived.ID != "" {
			arrived.ID = b.opening.ID
		}
		b.ready = dialect.Of(b.x.route.Format).NewEncoder().Write(nil, arrived.Frame)
	case arrived.Stage == api.Opening:
		b.opener, b.opening = b.attempt, arrived.Frame
	}
	if !b.answered && (arrived.Stage > api.Opening || arrived.err != nil) {
		b.answered = true
		b.x.release()
	}
	b.mu.Lock()
	b.usage, b.unbound = arrived.usage, arrived.unbound
	b.mu.Unlock()
	if arrived.Stage == api.Final || arrived.Stage == api.Failed || arrived.err != nil {
		b.report()
	}
}

func (b *replyBody) report() {
	b.mu.Lock()
	view, usage, unbound, reported := b.attempt.view, b.usage, b.unbound, b.reported
	b.reported = true
	b.mu.Unlock()
	if !reported {
		b.x.report(view, usage, unbound)
	}
}

func (b *replyBody) Read(p []byte) (int, error) {
	for len(b.ready) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		arrived, _ := b.attempt.next(nil)
		if !b.answered {
			retry, err := b.x.recover(arrived.Failure)
			if retry {
				if err = b.splice(); err == nil {
					continue
				}
			}
			arrived = b.reshape(arrived, err)
		}
		b.accept(arrived)
	}
	n := copy(p, b.ready)
	b.ready = b.ready[n:]
	return n, nil
}

// splice puts a new attempt in the place of one that failed after the hold.
func (b *replyBody) splice() error {
	b.attempt.close()
	a, err := b.x.attempt(time.Now())
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.closed:
		err = http.ErrBodyReadAfterClose
	case a.reply == nil:
		err = errUnknownEncoding
	default:
		b.attempt = a
		return nil
	}
	a.close()
	return err
}

// reshape fits a failure that comes after the client has had its 200 into the
// kind of body that it is reading. The error is pleat's own, or nil.
func (b *replyBody) reshape(arrived arrival, err error) arrival {
	provider := dialect.Of(b.x.route.Format)
	r, refused := errors.AsType[refusal](err)
	switch status := b.attempt.response.StatusCode; {
	case refused && !b.streamed:
		return arrival{Frame: api.Frame{Raw: provider.WriteProblem(r.Problem), Stage: api.Failed}, err: io.EOF}
	case refused:
	case err != nil:
		return arrival{err: err}
	case b.streamed && !b.attempt.reply.Streamed() && arrived.Failure != nil:
		r.Problem = api.Problem{
			Status: status, Code: "pleat_retry_refused",
			Message: fmt.Sprintf("the provider answered a retry with %d: %s", status, cmp.Or(arrived.Failure.Message, "no message")),
		}
	default:
		return arrived
	}
	return arrival{Frame: api.Frame{Raw: provider.WriteProblemEvent(r.Problem), Stage: api.Failed}, err: io.EOF}
}

// Close ends the call to the provider, and reports what usage it had given.
func (b *replyBody) Close() error {
	b.mu.Lock()
	b.closed = true
	err := b.attempt.response.Body.Close()
	b.mu.Unlock()
	b.report()
	return err
}
