package loop

import (
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// Trouble is what goes wrong within a reply: a Fault or an Interruption.
type Trouble struct {
	// Round is that of the provider's call at which it comes, from 0.
	Round        int          `json:"round"`
	Fault        fake.Fault   `json:"fault,omitzero"`
	Interruption Interruption `json:"interruption,omitzero"`
	// Bytes is how much of its reply an agent reads before it Closes.
	Bytes int `json:"bytes,omitzero"`
	// Keep has the agent keep what was streamed of the earlier rounds, and its user go on from there.
	Keep bool `json:"keep,omitzero"`
}

// An Interruption ends a request from the agent's side, or from under it.
type Interruption string

// The interruptions. The first two come while pleat waits for the provider.
const (
	HangsUp Interruption = "hangs_up"
	// Killed is the end of pleat's process, which writes nothing more.
	Killed Interruption = "killed"
	// Closes may come after the reply's last byte, and then the whole of it is lost.
	Closes Interruption = "closes"
)

var errInterrupted = errors.New("the request was interrupted")

// A flight is the agent's request in progress.
type flight struct {
	look Look
	// round counts the replies that the provider has given it, and streamed is what the agent may have had of them.
	round    int
	streamed []fake.Block
	// hangUp ends it, and interrupted is set once that has come about.
	hangUp      func()
	interrupted bool
}

// take counts a reply that the provider has given.
func (w *world) take(reply trace.Transcript) {
	w.round++
	if w.interrupted {
		return
	}
	for _, p := range reply.Shown(w.API) {
		w.streamed = append(w.streamed, *p.Block)
	}
}

func (w *world) troubleFault() (fault fake.Fault) {
	if trouble := &w.look.Trouble; trouble.Round == w.round {
		fault, trouble.Fault = trouble.Fault, fake.NoFault
	}
	return fault
}

func (w *world) interruptIfDue() {
	if t := w.look.Trouble; t.Round == w.round && (t.Interruption == HangsUp || t.Interruption == Killed) {
		w.interrupted, w.store.dead = true, t.Interruption == Killed
		w.hangUp()
	}
}

// RoundTrip takes pleat's calls to the provider. As over a network, one that is cancelled gets no response.
func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.stage.RoundTrip(request)
	if err == nil && request.Context().Err() != nil {
		return nil, errors.Join(request.Context().Err(), response.Body.Close())
	}
	return response, err
}

// receive returns the body of the agent's response, unless it is interrupted.
func (w *world) receive(response *http.Response) ([]byte, error) {
	defer response.Body.Close() //nolint:errcheck // It has been read, or given up.
	if t := w.look.Trouble; t.Interruption == Closes {
		w.interrupted = true
		_, _ = io.CopyN(io.Discard, response.Body, int64(t.Bytes))
		return nil, errInterrupted
	}
	return io.ReadAll(response.Body)
}

// keepInterrupted adds what the agent had of an interrupted reply, if it keeps that, and reports whether it did.
func (w *world) keepInterrupted() bool {
	t := w.look.Trouble
	spoke := slices.ContainsFunc(w.streamed, func(b fake.Block) bool { return b.Kind == fake.Text })
	if !w.interrupted || !t.Keep || t.Interruption == Closes || !w.Stream || !spoke {
		return false
	}
	w.add(w.kept(fake.Message{Role: fake.Assistant, Blocks: w.streamed}))
	w.say(goOn(w.rand), "")
	w.trigger = trace.Growth
	return true
}
