package conform

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
)

// The sizes of kernel.qnt.
const (
	instances, calls, nodes = 2, 3, 3

	summaryTokens = 8
	// A chunk's text names its node after this mark.
	nodeMark = "node#"
)

// production plays the inputs of kernel.qnt on two Producers that share a store.
type production struct {
	ctx      context.Context
	store    *countingStore
	now      time.Time
	deadline time.Duration
	ids      []ident.ID

	instances [instances]*instance
	// A closed call is kept, to see that it holds nothing.
	calls [calls]struct {
		*produce.Call
		open bool
	}
	ended []ending
	// suspend hands control back from the summarizer that is being entered, and
	// reply is the act that it is resumed with.
	suspend func() bool
	reply   string
}

type instance struct {
	*produce.Producer
	stage *stage
	// held is the tasks that wait for an input, oldest first.
	held []heldTask
}

type heldTask struct {
	action       produce.Action
	node         int
	finish, drop func()
}

// countingStore counts what the model numbers, and what a look-up may not do.
type countingStore struct {
	store.Store
	leases, queries int
}

func (s *countingStore) Nodes(ctx context.Context, ids []ident.ID) ([]store.Node, error) {
	s.queries++
	return s.Store.Nodes(ctx, ids)
}

func (s *countingStore) Claim(ctx context.Context, id ident.ID, now, until time.Time) (store.Node, store.Fence, error) {
	n, fence, err := s.Store.Claim(ctx, id, now, until)
	if fence != 0 {
		s.leases++
	}
	return n, fence, err
}

func newProduction(ctx context.Context, s store.Store, view string) (*production, error) {
	p := &production{ctx: ctx, store: &countingStore{Store: s}, now: epoch, deadline: 2 * tick}
	if view == "layers" {
		p.deadline = never * tick
	}
	for node := range nodes {
		p.ids = append(p.ids, ident.Sum("node", []byte{byte(node)}))
		if err := p.commit(node); err != nil {
			return nil, err
		}
	}
	for i := range instances {
		p.boot(i)
	}
	return p, nil
}

// commit stores a node in a conversation of its own, whose history has the node's ID.
func (p *production) commit(node int) error {
	m := message.UserText(dialect.Chat, nodeMark+strconv.Itoa(node)+strings.Repeat(" and so on", summaryTokens))
	members := []ident.ID{m.ID}
	return p.store.Commit(p.ctx, &store.Batch{
		Messages:  []store.Message{{ID: m.ID, Raw: m.Raw}},
		Histories: []store.History{{ID: p.ids[node], Length: 1, Appended: members, Used: epoch}},
		Nodes:     []store.Node{{ID: p.ids[node], Level: 1, Members: members, Length: 1}},
	})
}

// boot starts an instance, in place of any that was there.
func (p *production) boot(i int) {
	if dead := p.instances[i]; dead != nil {
		dead.stop()
	}
	s := &stage{now: &p.now}
	p.instances[i] = &instance{stage: s, Producer: produce.New(p.store, produce.Config{
		Driver: s, Deadline: p.deadline, Backoff: tick, Attempts: 1, Concurrency: never, Patience: never,
		Observe: func(e produce.Event) {
			p.ended = append(p.ended, ending{i, slices.Index(p.ids, e.Node), string(e.Outcome)})
		},
	})}
	for c := i; c < calls; c += instances {
		p.calls[c].Call, p.calls[c].open = p.instances[i].Begin(nil), false
		p.calls[c].Close()
	}
}

func (in *instance) stop() {
	for _, t := range in.held {
		t.drop()
	}
}

func (p *production) stop() {
	for _, in := range p.instances {
		in.stop()
	}
}

// summarize is entered as soon as its task arrives, and returns when an input says how.
func (p *production) summarize(r produce.Request) (string, error) {
	lease := p.store.leases
	if !p.suspend() {
		return "", errStopped
	}
	switch p.reply {
	case "reject":
		return "", nil
	case "fail":
		return "", errors.New("no answer")
	}
	_, source, _ := strings.Cut(r.Text, nodeMark)
	return fmt.Sprintf("%d%.1s", lease, source), nil
}

// hold keeps back the tasks that are steps of their own in the model.
func (p *production) hold(in *instance, t produce.Task) bool {
	held := heldTask{t.Action, slices.Index(p.ids, t.Node), func() { t.Run()() }, func() {}}
	switch t.Action {
	case produce.Survey, produce.Release:
		return false
	case produce.Summarize:
		var report func()
		resume, stop := iter.Pull(func(yield func(struct{}) bool) {
			p.suspend = func() bool { return yield(struct{}{}) }
			report = t.Run()
		})
		resume()
		held.finish, held.drop = func() { resume(); report() }, stop
	}
	in.held = append(in.held, held)
	return true
}

// complete finishes a task for a node: the oldest if it is late, or else that
// of the node's flight, which is the newest.
func (p *production) complete(in Input) (produce.Action, error) {
	process, at := p.instances[in.Who%instances], -1
	for i, t := range process.held {
		if t.node == in.Arg && (at < 0 || in.Act != "late") {
			at = i
		}
	}
	if at < 0 {
		return "", cannot(in)
	}
	t := process.held[at]
	process.held, p.reply = slices.Delete(process.held, at, at+1), in.Act
	t.finish()
	return t.action, nil
}

func (p *production) perform(in Input) (result string, value int, err error) {
	if in.Who < 0 || in.Who >= calls || in.Arg < 0 || in.Arg >= nodes {
		return "", 0, cannot(in)
	}
	i, call, id := in.Who%instances, &p.calls[in.Who], p.ids[in.Arg]
	p.ended = nil
	switch in.Act {
	case "begin":
		call.Call, call.open = p.instances[i].Begin(summarizer(p.summarize)), true
	case "lookup":
		result, value, err = p.lookup(call.Call, id)
	case "demand":
		call.Demand([]ident.ID{id}, summaryTokens)
	case "wait":
		if result = "returned"; call.Wait(p.ctx) != nil {
			result = "blocked"
		}
	case "close":
		call.Close()
		call.open = false
	case "claim", "answer", "reject", "fail", "publish":
		_, err = p.complete(in)
	case "late":
		var action produce.Action
		action, err = p.complete(in)
		result = string(action)
	case "tick":
		p.now = p.now.Add(tick)
	case "ring":
		if !p.instances[i].stage.ring() {
			err = cannot(in)
		}
	case "invalidate":
		p.instances[i].Invalidate()
	case "crash":
		p.boot(i)
	case "forget":
		if _, err = p.store.Forget(p.ctx, []store.Conversation{{History: id, Length: 1, Used: epoch}}); err == nil {
			err = p.commit(in.Arg)
		}
	default:
		err = cannot(in)
	}
	process := p.instances[i]
	process.stage.settle(func(t produce.Task) bool { return p.hold(process, t) })
	if result == "" {
		result, value = p.news(i, in.Arg)
	}
	return result, value, err
}

// lookup tells which layer answered by what the look-up did.
func (p *production) lookup(call *produce.Call, id ident.ID) (layer string, summary int, err error) {
	memo, _ := call.Snapshot()
	p.store.queries = 0
	found, err := call.Nodes(p.ctx, []ident.ID{id})
	switch _, memoized := memo[id]; {
	case err != nil || len(found) != 1:
		return "nothing", 0, err
	case p.store.queries > 0:
		layer = "store"
	case memoized:
		layer = "memo"
	default:
		layer = "memory"
	}
	return layer, summaryOf(found[0]), nil
}

// news returns the outcome of a flight that just ended, or else its phase and callers.
func (p *production) news(instance, node int) (string, int) {
	for _, e := range p.ended {
		if e.Instance == instance && e.Node == node {
			return e.Phase, 0
		}
	}
	if f, ok := p.instances[instance].Snapshot().Flights[p.ids[node]]; ok {
		return f.Phase, f.Callers
	}
	return "none", 0
}
