// Package storetest holds an implementation of the store to its contract, and
// builds records for tests.
package storetest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Run runs the conformance suite. Each call of open returns a new, empty store.
func Run(t *testing.T, open func(*testing.T) store.Store) {
	for _, test := range []struct {
		name string
		run  func(*Fixture)
	}{
		{"records come back as written", testRoundTrip},
		{"records never change", testImmutable},
		{"missing records", testMissing},
		{"long lists", testLongLists},
		{"a conflict writes nothing", testConflicts},
		{"steps", testSteps},
		{"calls", testCalls},
		{"calls go with their steps", testForgetCalls},
		{"activity", testActivity},
		{"no calibration is lost", testCalibrationRaces},
		{"a settlement is whole or nothing", testSettleFails},
		{"damaged text is refused until it is repaired", testDamage},
		{"a batch replaces what it lists", testReplace},
		{"transcripts", testTranscripts},
		{"histories by their last reply", testLastReply},
		{"conversations", testConversations},
		{"leases", testLeases},
		{"one racer wins", testRaces},
		{"tenants never cross", testTenants},
		{"restore", testRestore},
		{"forget spares what is shared", testForgetShared},
		{"forget spares what was used since", testForgetUsed},
		{"forget spares names", testForgetNamed},
		{"forget leaves no handle dangling", testForgetCuts},
		{"forget fences", testForgetFences},
		{"forget beside writers", testForgetConcurrently},
		{"the index covers each message once", testIndex},
		{"the index keeps to its tenant", testIndexTenants},
		{"restored messages await the index", testIndexRestored},
		{"forget takes messages out of the index", testIndexForget},
		{"indexers beside writers", testIndexRaces},
		{"random use agrees with the memory store", testRandomUse},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(&Fixture{t, open(t)}) })
	}
}

// A Fixture is a store whose unexpected errors end the test.
type Fixture struct {
	testing.TB
	Store store.Store
}

// Opened takes the results of opening a store, and closes it when the test ends.
func Opened(t testing.TB, s store.Store, err error) *Fixture {
	t.Helper()
	f := &Fixture{t, s}
	f.OK(err)
	t.Cleanup(func() { f.OK(s.Close()) })
	return f
}

// Tenant returns the fixture of another tenant.
func (f *Fixture) Tenant(name string) *Fixture { return &Fixture{f.TB, f.Store.Tenant(name)} }

// OK ends the test on an error.
func (f *Fixture) OK(err error) {
	f.Helper()
	f.Is(err, nil)
}

// Is ends the test unless err is the one wanted.
func (f *Fixture) Is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

// Equal ends the test unless two values are equal, nil and empty being alike.
func (f *Fixture) Equal(got, want any) {
	f.Helper()
	if reflect.DeepEqual(got, want) {
		return // Diff is far slower over bytes.
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(ident.ID{})); diff != "" {
		f.Fatalf("(-want +got):\n%s", diff)
	}
}

// Commit commits a batch.
func (f *Fixture) Commit(batch *store.Batch) {
	f.Helper()
	f.OK(f.Store.Commit(f.Context(), batch))
}

// Say commits what [Extend] returns, and returns the new history.
func (f *Fixture) Say(base store.History, second int, texts ...string) store.History {
	f.Helper()
	batch := Extend(base, second, texts...)
	f.Commit(batch)
	return batch.Histories[0]
}

// Settle settles a step.
func (f *Fixture) Settle(settlement store.Settlement) {
	f.Helper()
	f.OK(f.Store.Settle(f.Context(), settlement))
}

// Find returns what the store finds.
func (f *Fixture) Find(histories ...ident.ID) store.Found {
	f.Helper()
	found, err := f.Store.Find(f.Context(), histories)
	f.OK(err)
	return found
}

// Conversations lists the conversations.
func (f *Fixture) Conversations() []store.Conversation {
	f.Helper()
	conversations, err := f.Store.Conversations(f.Context())
	f.OK(err)
	return conversations
}

// Forget forgets conversations.
func (f *Fixture) Forget(conversations ...store.Conversation) store.Forgotten {
	f.Helper()
	forgotten, err := f.Store.Forget(f.Context(), conversations)
	f.OK(err)
	return forgotten
}

// Dump returns every record, in an order that depends on content alone, but for that of the calls.
func (f *Fixture) Dump() *store.Records {
	f.Helper()
	all := f.dumpInOrder()
	sortBy(all.Messages, func(m store.Message) any { return m.ID })
	sortBy(all.Blobs, func(b store.Blob) any { return b.ID })
	sortBy(all.Histories, func(h store.History) any { return h.ID })
	sortBy(all.Nodes, func(n store.Node) any { return n.ID })
	sortBy(all.Cuts, func(c store.Cut) any { return c.ID })
	sortBy(all.Steps, func(s store.Step) any { return s.StepKey })
	sortBy(all.Named, func(n store.Named) any { return n.Name })
	sortBy(all.Calibrations, func(c store.Calibration) any { return c.Model })
	return all
}

func (f *Fixture) dumpInOrder() *store.Records {
	f.Helper()
	all := &store.Records{}
	f.OK(f.Store.Dump(f.Context(), func(r *store.Records) error {
		all.Append(r)
		return nil
	}))
	return all
}

// Whole ends the test if a record refers to one that is not stored.
func (f *Fixture) Whole() {
	f.Helper()
	all := f.dumpInOrder()
	stored := map[ident.ID]bool{{}: true}
	need := func(by any, ids ...ident.ID) {
		for _, id := range ids {
			if !stored[id] {
				f.Fatalf("%v needs %v, which is not stored", by, id)
			}
		}
	}
	for _, m := range all.Messages {
		stored[m.ID] = true
	}
	for _, b := range all.Blobs {
		stored[b.ID] = true
	}
	for _, h := range all.Histories {
		need(h.ID, slices.Concat(h.Appended, h.Lead, ids(h.Base))...)
		for _, r := range h.Rewritten {
			need(h.ID, r.Message)
		}
		stored[h.ID] = true
	}
	slices.SortFunc(all.Nodes, func(a, b store.Node) int { return a.Level - b.Level })
	for _, n := range all.Nodes {
		need(n.ID, n.Members...)
		stored[n.ID] = true
	}
	for _, c := range all.Cuts {
		need(c.ID, c.History)
		stored[c.ID] = true
	}
	for _, s := range all.Steps {
		need(s.StepKey, slices.Concat(s.Lead, s.Blobs, ids(s.History, s.Cut))...)
	}
	for _, n := range all.Named {
		need(n.Name, slices.Concat(n.Lead, ids(n.History, n.Viewed))...)
	}
}

// texts returns the text of every stored message, sorted.
func (f *Fixture) texts() []string {
	f.Helper()
	var texts []string
	for _, m := range f.dumpInOrder().Messages {
		texts = append(texts, string(m.Raw))
	}
	slices.Sort(texts)
	return texts
}

func sortBy[T any](records []T, key func(T) any) {
	slices.SortFunc(records, func(a, b T) int { return strings.Compare(fmt.Sprint(key(a)), fmt.Sprint(key(b))) })
}

func ids(list ...ident.ID) []ident.ID { return list }

// ID returns the ID that these builders give to a text.
func ID(text string) ident.ID { return ident.Sum("storetest", []byte(text)) }

// Time returns a time so many seconds into a test.
func Time(second int) time.Time { return time.Date(2030, 1, 1, 0, 0, second, 7, time.UTC) }

// Message returns a message that is just the text.
func Message(text string) store.Message { return store.Message{ID: ID(text), Raw: []byte(text)} }

// Extend returns a batch of messages, and the history that they make after base.
func Extend(base store.History, second int, texts ...string) *store.Batch {
	var batch store.Batch
	h := store.History{ID: base.ID, Base: base.ID, Length: base.Length, Format: "chat", Used: Time(second)}
	for _, text := range texts {
		m := Message(text)
		m.Index = h.Length
		batch.Messages = append(batch.Messages, m)
		h.ID, h.Length, h.Appended = h.ID.Chain(m.ID), h.Length+1, append(h.Appended, m.ID)
	}
	batch.Histories = []store.History{h}
	return &batch
}

// Step returns the first step at a history.
func Step(h store.History) store.Step {
	return store.Step{StepKey: store.StepKey{History: h.ID, Profile: ID("profile"), Generation: 1}, Model: "model", At: h.Used}
}

// Node returns a node over members.
func Node(level int, members ...ident.ID) store.Node {
	return store.Node{ID: ident.Sum("node", ident.Pack(members)), Level: level, Members: members, Length: len(members), Weight: 9, Digest: "digest"}
}

// Set returns the change that gives a model a calibration.
func Set(c store.Calibration) *store.Calibrate {
	return &store.Calibrate{Model: c.Model, Update: func([]byte) ([]byte, error) { return c.Data, nil }}
}

// Name returns the move that creates a named conversation at a history.
func Name(name string, h store.History) *store.Move {
	return &store.Move{To: store.Named{Name: name, Version: 1, History: h.ID, Format: h.Format, Used: h.Used}}
}

// Awkward is text that only a store of bytes returns unharmed.
const Awkward = "nul\x00 bad\xff\xfe 折り目 '; -- $1 ? {in}\r\n"

// Sample returns records of every kind with every field set, in an order that can be restored.
func Sample() *store.Records {
	lead, redacted := Message("lead"+Awkward), Message("redacted")
	first := Extend(store.History{}, 1, "a"+Awkward, "b", "")
	first.Histories[0].Lead = ids(lead.ID)
	second := Extend(first.Histories[0], 2, "c")
	h := &second.Histories[0]
	h.Rewritten, h.Format = []store.Rewrite{{Index: 1, Message: redacted.ID}}, Awkward

	chunk := Node(1, first.Histories[0].Appended...)
	chunk.Digest, chunk.Summary = "digest"+Awkward, "summary"+Awkward
	merge := Node(2, chunk.ID)
	merge.Busy, merge.Failures = Time(9), 2
	blob := store.Blob{ID: ID("blob"), Data: []byte("blob" + Awkward)}
	cut := store.Cut{ID: ID("cut"), History: h.ID, Data: []byte("cut" + Awkward)}
	return &store.Records{
		Messages:  slices.Concat(first.Messages, second.Messages, []store.Message{lead, redacted}),
		Blobs:     []store.Blob{blob},
		Histories: slices.Concat(first.Histories, second.Histories),
		Nodes:     []store.Node{chunk, merge},
		Cuts:      []store.Cut{cut},
		Steps: []store.Step{{
			StepKey: Step(*h).StepKey, Model: Awkward, Rehearsal: true, Cut: cut.ID, Lead: ids(lead.ID), Blobs: ids(blob.ID),
			Data: []byte("step" + Awkward), At: h.Used,
			Outcome:   store.Outcome{Refusal: store.StaleThinking, Input: 4, CacheRead: 3, CacheWrite: 2, Output: 1},
			HasAsides: true,
		}},
		Calls: []store.Call{
			{
				ID: ID("reply"), Step: Step(*h).StepKey, Purpose: store.Reply, Model: Awkward, At: Time(4), Status: 200,
				Outcome: store.Outcome{Refusal: store.TooLong, Input: 8, CacheRead: 7, CacheWrite: 6, Output: 5}, Aside: []byte("aside" + Awkward),
			},
			{ID: ID("recall"), Step: Step(*h).StepKey, Purpose: store.Recall, At: Time(3)},
		},
		Named:        []store.Named{{Name: Awkward, Version: 1, History: h.ID, Lead: ids(lead.ID), Viewed: h.Base, Format: "responses", Used: Time(3)}},
		Calibrations: []store.Calibration{{Model: Awkward, Data: []byte("calibration" + Awkward)}},
	}
}
