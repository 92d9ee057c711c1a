package conform

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/store"
)

const (
	// The first request is over this budget, and all that follows fits behind its cut.
	recallBudget = 16 * unitTokens
	// attemptQuery is the model's search, by which an aside tells whose it is.
	attemptQuery = `{"query":"attempt%d"}`
	// nextTurn is what the user says after each reply.
	nextTurn = "Go on."
)

// recalling plays the inputs of asides.qnt on two Transports over one store. A
// request runs in a goroutine, which stands still while the provider has it.
type recalling struct {
	ctx       context.Context
	store     *fallibleStore
	signed    bool
	provider  *fake.Provider
	instances [2]http.RoundTripper
	client    fake.Client
	history   []fake.Message

	attempt int
	// asked has the request that awaits a reply from replies, and ended the agent's outcome.
	asked   chan *fake.Request
	replies chan fake.Reply
	ended   chan outcome
	// hangUp is nil unless the provider has a request, and arrived unless the agent has a reply that it may keep.
	hangUp  func()
	arrived *fake.Message

	// first is the last attempt's first request, and rounds counts the calls that its latest has beyond those.
	first  *fake.Request
	rounds int
	// spliced is set if the reply that was last kept had rounds, and fresh until a request has followed it.
	spliced, fresh bool
	problem        error
}

type outcome struct {
	reply fake.Message
	err   error
}

// fallibleStore notes the last step, and can fail to record a call.
type fallibleStore struct {
	store.Store
	tip   ident.ID
	fails bool
}

func (s *fallibleStore) Commit(ctx context.Context, b *store.Batch) error {
	for _, step := range b.Steps {
		s.tip = step.History
	}
	return s.Store.Commit(ctx, b)
}

func (s *fallibleStore) Settle(ctx context.Context, settlement store.Settlement) error {
	if s.fails {
		return errStopped
	}
	return s.Store.Settle(ctx, settlement)
}

func newRecalling(ctx context.Context, s store.Store, view string) (*recalling, error) {
	r := &recalling{
		ctx: ctx, store: &fallibleStore{Store: s}, signed: view == "signed",
		client: fake.Client{API: fake.Chat, Stream: true, Tools: []fake.Tool{{Name: "read"}}},
		asked:  make(chan *fake.Request), replies: make(chan fake.Reply), ended: make(chan outcome),
	}
	if r.signed {
		r.client.API = fake.Anthropic
	}
	r.provider = fake.New(fake.Config{
		Model: func(request *fake.Request) fake.Reply {
			r.asked <- request
			return <-r.replies
		},
		Observe: func(c *fake.Call) { r.problem = errors.Join(r.problem, c.Err()) },
	})
	r.history = []fake.Message{fake.Say(fake.User, "Begin.")}
	for i := range recallBudget/unitTokens + 1 {
		r.history = append(r.history, fake.Say(fake.Assistant, fmt.Sprint(i, " ", words(unitTokens))), fake.Say(fake.User, "More."))
	}
	return r, r.boot()
}

// boot starts both instances in place of any that were there.
func (r *recalling) boot() error {
	for i := range r.instances {
		e, err := engine.New(r.store, engine.Config{})
		if err != nil {
			return err
		}
		r.instances[i] = relay.New(e, relay.Config{
			Base: r.provider, Budget: recallBudget, Recall: recall.New(r.store), After: func(time.Duration) <-chan time.Time { return nil },
		})
	}
	return nil
}

// stop ends any request, of which nothing more is stored.
func (r *recalling) stop() {
	if r.hangUp != nil {
		r.store.fails = true
		r.hangUp()
		r.answer(fake.Reply{Text: "Nobody hears this."})
		r.arrived = nil
	}
}

func (r *recalling) perform(in Input) (result string, value int, err error) {
	r.store.fails = in.Act != "send" && in.Who == 1
	switch asked := r.hangUp != nil; {
	case in.Act == "send" && !asked:
		return r.send(r.instances[in.Who])
	case in.Act == "look" && asked:
		call := fake.Invocation{Name: record.SearchTool, Arguments: fmt.Sprintf(attemptQuery, r.attempt)}
		result = r.answer(fake.Reply{Calls: []fake.Invocation{call}})
	case in.Act == "reply" && asked:
		result = r.answer(fake.Reply{Text: fmt.Sprint("Words ", in.Arg, ".")})
	case in.Act == "keep" && r.arrived != nil:
		r.history = append(r.history, *r.arrived, fake.Say(fake.User, nextTurn))
		r.arrived, r.spliced, r.fresh = nil, r.rounds > 0, true
		return "none", 0, nil
	case in.Act == "kill" && asked:
		r.stop()
		return "died", r.rounds, r.boot()
	case in.Act == "kill":
		return "none", 0, r.boot()
	default:
		return "", 0, cannot(in)
	}
	if result == "failed" {
		return result, 0, r.problem
	}
	return result, r.rounds, r.problem
}

func (r *recalling) send(instance http.RoundTripper) (result string, value int, err error) {
	ctx, hangUp := context.WithCancel(r.ctx)
	r.client.Transport, r.hangUp, r.arrived, r.rounds = instance, hangUp, nil, 0
	r.attempt++
	go func() {
		reply, _, err := r.client.Send(ctx, r.history)
		r.ended <- outcome{reply, err}
	}()
	select {
	case r.first = <-r.asked:
	case end := <-r.ended:
		r.hangUp = nil
		hangUp()
		return "", 0, fmt.Errorf("%w: no request reached the model: %w", ErrDeparted, end.err)
	}
	if !r.fresh {
		records, err := r.records()
		return "resent", len(records), err
	}
	r.fresh = false
	switch view := r.view(); {
	case len(view) > 0 && view[len(view)-1].Rounds > 0:
		return "put back", view[len(view)-1].Rounds, nil
	case r.spliced:
		return "dropped", 0, nil
	}
	return "plain", 0, nil
}

// answer gives the provider's reply, and waits until pleat asks again or the agent's request has ended.
func (r *recalling) answer(reply fake.Reply) (result string) {
	if r.signed {
		reply.Thinking = "Thinking."
	}
	r.replies <- reply
	select {
	case request := <-r.asked:
		r.rounds = countCalls(request.Messages) - countCalls(r.first.Messages)
		return "asked"
	case end := <-r.ended:
		r.hangUp()
		r.hangUp = nil
		if end.err != nil {
			return "failed"
		}
		r.arrived = &end.reply
	}
	if r.arrived.Text() == record.Unanswered {
		return "ended"
	}
	return "arrived"
}

func countCalls(messages []fake.Message) (calls int) {
	for _, m := range messages {
		calls += len(m.Calls())
	}
	return calls
}
