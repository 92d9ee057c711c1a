package relay

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/store"
)

// A call is one request to the provider, and its reply.
type call struct {
	x       *exchange
	view    *engine.View
	purpose store.Purpose
	// body is what was sent, if pleat may have to go on from it.
	body     []byte
	response *http.Response
	// leave tells the host's summaries that the call has ended.
	leave func()
	// reply is nil if the response is in an encoding that cannot be read.
	reply *api.Reply
	// framing, unless nil, is how the response frames the events that reply reads.
	framing api.Framing
	// arriving, unless nil, will have the result of a read that outlasted the hold.
	arriving chan arrival

	mu       sync.Mutex // guards the rest against a Close during a Read
	usage    api.Usage
	unbound  int
	recorded bool
	// spoke is set by the reply's first content, and void by a failure before that.
	spoke, void bool
}

// An arrival is the result of reading one frame.
type arrival struct {
	api.Frame
	err error
}

// ends reports whether the reply's usage is complete.
func (a arrival) ends() bool { return a.Stage == api.Final || a.Stage == api.Failed || a.err != nil }

// isFragment reports whether a stream has ended within this event.
func (a arrival) isFragment() bool {
	if a.err == nil || a.Stage == api.Final {
		return false
	}
	_, err := jsontree.ReadObject(a.Data)
	return err != nil
}

// send makes the call. One that gets no response is recorded at once.
func (c *call) send(out *http.Request) (err error) {
	// The reply has to be read, so the base transport picks an encoding that it can undo.
	out.Header.Del("Accept-Encoding")
	if c.x.settings.Stream {
		out.Header.Set("Accept-Encoding", "identity") // a compressor would gather events
	}
	c.x.turn = c.x.t.slotsAt(out.URL.Host).enter()
	c.leave = c.x.turn.leave
	if c.response, err = c.x.t.config.Base.RoundTrip(out); err != nil { //nolint:bodyclose // the call owns it
		c.record(nil)
		return err
	}
	c.x.watchServer(c.response)
	readable, err := plain(c.response)
	if err != nil {
		_ = c.close()
		return fmt.Errorf("decompress the reply: %w", err)
	}
	if readable {
		events, framing := api.Unframe(c.x.dialect(), out.URL, c.response) //nolint:bodyclose // it reads the call's
		c.reply, c.framing = api.NewReply(c.x.dialect(), events, c.x.settings.Stream), framing
	}
	return nil
}

// close ends the call, and records what usage it had given.
func (c *call) close() error {
	err := c.response.Body.Close()
	c.record(nil)
	return err
}

func (c *call) read() arrival {
	frame, err := c.reply.Next()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.usage, c.unbound = c.reply.Usage(), c.reply.Unbound()
	c.spoke = c.spoke || frame.Stage == api.Content
	c.void = c.void || frame.Stage == api.Failed && !c.spoke
	return arrival{frame, err}
}

// next returns the next frame, unless the deadline comes first. A nil one never does.
func (c *call) next(deadline <-chan time.Time) (arrival, bool) {
	return await(&c.arriving, deadline, c.read)
}

// await returns what work gives, unless the deadline comes first. Then the work
// goes on, and the next await on the same channel takes its result.
func await[T any](pending *chan T, deadline <-chan time.Time, work func() T) (result T, ok bool) {
	if *pending == nil {
		if deadline == nil {
			return work(), true
		}
		done := make(chan T, 1)
		go func() { done <- work() }()
		*pending = done
	}
	select {
	case result = <-*pending:
		*pending = nil
		return result, true
	case <-deadline:
		return result, false
	}
}

func (c *call) used() api.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usage
}

// record stores what came of the call, once, with the reply's aside so far, which may be nil. It reports whether it did.
func (c *call) record(aside *engine.Aside) bool {
	c.mu.Lock()
	usage, unbound, again, void := c.usage, c.unbound, c.recorded, c.void
	c.recorded = true
	c.mu.Unlock()
	c.leave()
	x, config := c.x, &c.x.t.config
	if again && aside == nil || x.route.Purpose != api.Generate {
		return false
	}
	outcome := engine.Call{Purpose: c.purpose, Aside: aside}
	if c.response != nil {
		outcome.Status = c.response.StatusCode
	}
	if void && outcome.Status == http.StatusOK {
		outcome.Status = 0 // a stream that holds only an error is no answer, and is not billed
	}
	if !again && usage != (api.Usage{}) {
		outcome.Usage = engine.Usage(usage)
		config.Observer.Used(usage)
	}
	if !again && c.purpose == store.Recall {
		config.Observer.Continued(usage)
	}
	if !again && unbound > 0 {
		config.Logger.Warn("the provider found thinking bound to another prefix, and answered all the same", "model", x.fold.Model, "blocks", unbound)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(x.request.Context()), recordTimeout)
	defer cancel()
	err := x.t.folder.Record(ctx, c.view, outcome)
	if err != nil {
		config.Logger.Error("the store could not record a reply", "error", err)
	}
	return err == nil
}
