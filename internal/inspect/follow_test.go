package inspect

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

// A follower polls as the page does.
type follower struct {
	*rig
	since time.Time
}

func newFollower(t *testing.T, s store.Store) *follower {
	now := time.Now()
	tick := func() time.Time {
		now = now.Add(time.Second)
		return now
	}
	return &follower{rig: newRigOver(t, s, engine.Config{Now: tick})}
}

func (f *follower) send(messages ...*message.Message) *engine.View {
	return must(f.Fold(f.t.Context(), engine.Request{Format: dialect.Chat, Messages: messages, Budget: 100_000}))
}

func (f *follower) poll() news {
	f.t.Helper()
	n := get[news](f.rig, "news", "since", f.since.Format(time.RFC3339Nano))
	f.since = n.Used
	return n
}

// talk returns turns that begin and end with the user's. Only the first is the same for every name.
func talk(name string, messages int) []*message.Message {
	history := []*message.Message{messagetest.User(dialect.Chat, "Hello.")}
	for i := 1; i < messages; i += 2 {
		history = append(history, messagetest.Assistant(dialect.Chat, fmt.Sprint(name, " answers ", i)), messagetest.User(dialect.Chat, fmt.Sprint(name, " asks ", i)))
	}
	return history
}

func endingIn(history []*message.Message, text string) []*message.Message {
	return append(slices.Clone(history[:len(history)-1]), messagetest.User(dialect.Chat, text))
}

func TestNewsFollowsAConversation(t *testing.T) {
	f := newFollower(t, memory.New())
	f.openHistory(f.send(talk("ada", 11)...).History)
	f.poll()
	for _, c := range []struct {
		name      string
		request   []*message.Message
		abandoned int
		near      bool
	}{
		{"a next step", talk("ada", 13), 0, true},
		{"a side request", endingIn(talk("ada", 15), "Suggest a title."), 0, true},
		{"the step after it", talk("ada", 15), 1, true},
		{"an edited last message", endingIn(talk("ada", 15), "Rather this."), 1, true},
		{"another session with the same opening", talk("bob", 15), -1, false},
		{"a long way back", endingIn(talk("ada", 5), "Start over."), 11, false},
	} {
		v := f.send(c.request...)
		next, want := f.poll().Next, branch{v.History, c.abandoned, c.near}
		if (next == nil) != (c.abandoned < 0) || next != nil && *next != want {
			t.Fatalf("after %s the conversation goes on at %+v, want %+v", c.name, next, want)
		}
		if c.near {
			f.openHistory(next.History)
		}
		if n := f.poll(); n.Next != nil || n.Stale {
			t.Fatalf("after %s there is still the news %+v", c.name, n)
		}
	}
}

func TestAClientThatWritesNotes(t *testing.T) {
	for name, client := range messagetest.Noting {
		if name == "notes now and then" {
			continue // A request that is shorter than the last is not stored as following it.
		}
		t.Run(name, func(t *testing.T) {
			f := newFollower(t, memory.New())
			var views []*engine.View
			for step := range 10 {
				views = append(views, f.send(client(dialect.Chat, talk("ada", 2*step+1), step)...))
				if step < 3 {
					f.openHistory(views[step].History)
					f.poll()
				} else if next := f.poll().Next; next == nil || !next.Near || next.History != views[step].History {
					t.Fatalf("step %d is followed as %+v", step, next)
				}
				f.openHistory(views[step].History)
			}
			missing := len(views) - len(f.open.Steps)
			if missing > 1 || len(f.open.Runs) != 1 {
				t.Fatalf("%d steps of %d are shown, in the first of %d runs", len(f.open.Steps), len(views), len(f.open.Runs))
			}
			for step := missing; step < len(views)-1; step++ {
				v := f.view(step - missing)
				f.expect(fmt.Sprint("step ", step), f.read(v.selection), views[step].Messages, true)
				if end := v.Fates[len(v.Fates)-1].To; end != 2*step+1 {
					t.Errorf("step %d is said to have seen %d messages, and its reply is message %d", step, end, 2*step+1)
				}
			}
		})
	}
}

func TestNewsTellsOfAnAnswer(t *testing.T) {
	f := newFollower(t, memory.New())
	v := f.send(talk("ada", 3)...)
	edition := f.openHistory(v.History).Edition
	f.poll()
	if err := f.Report(t.Context(), v, engine.Usage{Input: 77}); err != nil {
		t.Fatal(err)
	}
	if !f.poll().Stale {
		t.Error("the run is not stale")
	}
	// Another page has caught up first.
	if o := f.openHistory(v.History); o.Steps[0].Tokens != 77 || f.poll().Edition == edition {
		t.Errorf("the step is %+v, in the same edition", o.Steps[0])
	}
}

// countingStore counts the histories that are read as lineages.
type countingStore struct {
	store.Store
	read int
}

func (s *countingStore) Lineage(ctx context.Context, id ident.ID) ([]store.History, error) {
	return s.LineageFrom(ctx, id, 0)
}

func (s *countingStore) LineageFrom(ctx context.Context, id ident.ID, length int) ([]store.History, error) {
	lineage, err := s.Store.LineageFrom(ctx, id, length)
	s.read += len(lineage)
	return lineage, err
}

func TestFollowingReadsOnlyWhatIsNew(t *testing.T) {
	read := map[int]int{}
	for _, length := range []int{41, 201} {
		s := &countingStore{Store: memory.New()}
		f := newFollower(t, s.Store)
		f.handler = NewHandler(s, testPrices)
		for n := 3; n <= length; n += 2 {
			f.send(talk("bob", n)...)
			f.send(talk("ada", n)...)
		}
		f.openLatest()
		f.poll()
		if s.read = 0; f.poll().Next != nil || s.read > 0 {
			t.Errorf("a poll of an idle store read %d histories", s.read)
		}
		for n := length + 2; n <= length+6; n += 2 {
			f.send(talk("ada", n)...)
			f.send(talk("bob", n)...)
		}
		if o := f.openHistory(f.poll().Next.History); o.Messages != length+6 || len(o.Steps) != (length+5)/2 {
			t.Errorf("the run has %d messages and %d steps", o.Messages, len(o.Steps))
		}
		get[listing](f.rig, "conversations")
		read[length] = s.read
	}
	if read[41] != read[201] {
		t.Errorf("the histories that were read follow the length: %v", read)
	}
}

func TestTheListTellsConversationsApart(t *testing.T) {
	f := newFollower(t, memory.New())
	for i := range 70 {
		f.send(talk(fmt.Sprint("agent-", i), 5)...)
	}
	if l := get[listing](f.rig, "conversations"); l.Total != 70 || !l.More || l.Conversations[0].Latest != "agent-69 asks 3" {
		t.Errorf("the list has %d, and begins with %+v", l.Total, l.Conversations[0])
	}
	if l := get[listing](f.rig, "conversations", "filter", "hello AGENT-0"); l.More || len(l.Conversations) != 1 {
		t.Errorf("the filter takes %+v", l.Conversations)
	}
}

func TestReplaysOfOneHistoryAreRunsOfTheirOwn(t *testing.T) {
	f := newFollower(t, memory.New())
	history := generate(dialect.Chat, messagetest.Options{Messages: 60, Plain: true})
	costs := map[int]float64{}
	for i, prompt := range []string{"Be brief.", strings.Repeat("Be thorough. ", 100)} {
		history[0] = messagetest.System(dialect.Chat, prompt)
		report, _, _ := f.replay(engine.Request{Format: dialect.Chat, Messages: history, Budget: 3000})
		costs[1-i] = report.Cost
	}
	runs := f.openLatest().Runs
	if len(runs) != 2 || runs[0].Prompt == runs[1].Prompt || runs[0].Steps != runs[1].Steps {
		t.Fatalf("the runs are %+v", runs)
	}
	for i, run := range runs {
		if cost := get[overview](f.rig, "overview", "profile", run.ID.String()).Total.Cost; math.Abs(cost/costs[i]-1) > 0.01 {
			t.Errorf("run %d costs %v, and was reported as %v", i, cost, costs[i])
		}
	}
	if o := get[overview](f.rig, "overview", "profile", runs[1].Profile.String()); o.Run != runs[0].ID {
		t.Errorf("a profile opens the run %s, want its first", o.Run)
	}
}

func TestANamedConversation(t *testing.T) {
	f := newFollower(t, memory.New())
	add := func(messages ...*message.Message) ident.ID {
		must(f.Append(t.Context(), "ada", messages))
		return must(f.Store().Named(t.Context(), "ada")).History
	}
	f.send(talk("bob", 3)...)
	add(messagetest.System(dialect.Chat, "Be brief."))
	if _, err := Link(t.Context(), f.Store(), must(catalog.Open(t.Context(), f.Store())), "ada"); err == nil || !strings.Contains(err.Error(), "only system messages") {
		t.Errorf("one with only a system message gives %v", err)
	}
	if o := f.openHistory(add(talk("ada", 1)...)); o.Name != "ada" {
		t.Errorf("its name is %q", o.Name)
	}
	f.send(talk("bob", 5)...)
	next := func() *branch { return get[news](f.rig, "news", "name", "ada", "since", "2000-01-01T00:00:00Z").Next }
	if b := next(); b != nil {
		t.Errorf("it goes on in another conversation: %+v", b)
	}
	if grown, b := add(talk("ada", 3)[1:]...), next(); b == nil || b.History != grown {
		t.Errorf("it goes on at %+v, want %s", b, grown)
	}
}

func TestAnyHandleHasALink(t *testing.T) {
	r := newRig(t, engine.Config{})
	history := generate(dialect.Chat, messagetest.Options{Messages: 60, Plain: true})
	report, keys, _ := r.replay(engine.Request{Format: dialect.Chat, Messages: history, Budget: 3000})
	all := must(catalog.Open(t.Context(), r.Store()))
	node := report.Pyramid[0].Handle.String()
	for handle, want := range map[string]url.Values{
		report.Handle.String():   {"history": {report.Handle.String()}},
		keys[2].History.String(): {"history": {keys[2].History.String()}, "at": {"6"}},
		history[7].ID.String():   {"history": {report.Handle.String()}, "tab": {"history"}, "message": {"7"}},
		node:                     {"history": {report.Handle.String()}, "tab": {"node"}, "node": {node}},
	} {
		if got := must(url.ParseQuery(must(Link(t.Context(), r.Store(), all, handle)))); got.Encode() != want.Encode() {
			t.Errorf("the link to %s is %v, want %v", handle, got, want)
		}
	}
}
