package sqlite

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/storetest"
)

const conversations, turns = 16, 20

// markersIn returns the markers in the bytes of the store's files.
func markersIn(f *storetest.Fixture, path string) map[string]bool {
	f.Helper()
	found := map[string]bool{}
	for _, file := range []string{path + logSuffix, path} { // A checkpoint may move text from the one to the other.
		content, err := os.ReadFile(file)
		f.OK(err)
		for i := range conversations {
			if marker := fmt.Sprintf("<secret %d>", i); strings.Contains(string(content), marker) {
				found[marker] = true
			}
		}
	}
	return found
}

// Conversations of all sizes share pages, which deletions rebalance. That leaves
// copies of rows behind where secure_delete does not reach.
func TestForgottenTextIsGone(t *testing.T) {
	t.Run("as made", func(t *testing.T) { forgetAll(t, tempPath(t)) })
	t.Run("with auto_vacuum", func(t *testing.T) {
		path := tempPath(t)
		f := openFixture(t, path)
		f.OK(f.Store.Close())
		f.OK(rawConn(t, path, "PRAGMA auto_vacuum = FULL", "VACUUM").close())
		forgetAll(t, path)
	})
}

func forgetAll(t *testing.T, path string) {
	ctx, f, r := t.Context(), openFixture(t, path), rand.New(rand.NewPCG(1, 2))
	tips := make([]store.History, conversations)
	for turn := range conversations * turns {
		i := r.IntN(conversations)
		text := func() string {
			return fmt.Sprint(turn, strings.Repeat(fmt.Sprintf("<secret %d>", i), 1+r.IntN(1<<r.IntN(10))))
		}
		b := storetest.Extend(tips[i], turn, text())
		tips[i] = b.Histories[0]
		node, step := storetest.Node(1, b.Messages[0].ID), storetest.Step(tips[i])
		node.Digest, step.Data, step.Cut = text(), []byte(text()), tips[i].ID
		step.Blobs = append(step.Blobs, tips[i].ID)
		b.Nodes, b.Steps = []store.Node{node}, []store.Step{step}
		b.Cuts = []store.Cut{{ID: step.Cut, History: tips[i].ID, Data: []byte(text())}}
		b.Blobs = []store.Blob{{ID: step.Blobs[0], Data: []byte(text())}}
		f.Commit(b)
		f.Settle(store.Settlement{Step: step.StepKey, Call: &store.Call{ID: step.History, Aside: []byte(text())}})
		_, fence, err := f.Store.Claim(ctx, node.ID, storetest.Time(0), storetest.Time(1))
		f.OK(err)
		f.OK(f.Store.Publish(ctx, node.ID, fence, text(), storetest.Time(0)))
	}

	kept := markersIn(f, path)
	f.Equal(len(kept), conversations)
	for n, i := range r.Perm(conversations) {
		f.Forget(tips[i].Conversation())
		delete(kept, fmt.Sprintf("<secret %d>", i))
		if f.Equal(markersIn(f, path), kept); n == conversations/2 {
			wantWhole(f, path)
		}
	}
}

func TestPurgeIsFinishedLater(t *testing.T) {
	path := tempPath(t)
	f := openFixture(t, path)
	tip := f.Say(store.History{}, 0, "<secret 1>")
	reader := rawConn(t, path, "BEGIN", "SELECT count(*) FROM messages")

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for found := (store.Found{}); found.Epoch < 2 && ctx.Err() == nil; time.Sleep(time.Millisecond) {
			found, _ = f.Store.Find(ctx, nil)
		}
	}()
	forgotten, err := f.Store.Forget(ctx, []store.Conversation{tip.Conversation()})
	if forgotten.Messages != 1 || err == nil || !strings.Contains(err.Error(), "may remain") {
		t.Fatalf("got %+v and %v while a reader held the text in the log", forgotten, err)
	}
	f.OK(reader.close())
	f.Forget()
	f.Equal(markersIn(f, path), map[string]bool{})
}

func TestMessageKeysAreNotReused(t *testing.T) {
	path := tempPath(t)
	f, c := openFixture(t, path), rawConn(t, path)
	for i := range int64(3) {
		f.Say(store.History{}, 0, "a", "b")
		f.Equal(c.integer("SELECT min(key) FROM messages WHERE length(raw) > 0"), 2*i+1)
		f.Forget(f.Conversations()...)
		f.Equal(c.integer("SELECT count(*) FROM messages"), int64(1))
	}
	f.OK(c.close())
}

func TestFileSize(t *testing.T) {
	path := tempPath(t)
	a := storetest.NewAgent(openFixture(t, path))
	a.Fill(3000)
	a.OK(a.Store.Close())
	info, err := os.Stat(path)
	a.OK(err)
	ratio := float64(info.Size()) / float64(a.Bytes)
	if t.Logf("the file is %.2f times its messages", ratio); ratio > 1.7 {
		t.Fail()
	}
}
