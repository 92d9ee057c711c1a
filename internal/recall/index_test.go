package recall

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

// pages returns every page of the index.
func (f fixture) pages() [][]byte {
	f.Helper()
	var keys []store.PageKey
	f.OK(f.index.visit(f.Context(), func(snap *snapshot) error {
		f.OK(f.index.open(f.Context(), snap.volumes...))
		for _, v := range snap.volumes {
			keys = append(keys, v.pageKeys()...)
		}
		return nil
	}))
	pages, err := f.Store.Pages(f.Context(), keys)
	f.OK(err)
	return pages
}

func TestHitsDoNotDependOnHowTheIndexGrew(t *testing.T) {
	messages := chatter(1, 300, 30)
	query := Query{Text: read(messages[100].Raw).searchable(), Limit: 40}
	atOnce := inMemory(t)
	atOnce.add(start, messages...)
	want := atOnce.search(query)

	onEachStore(t, func(f fixture) {
		f.index.maxLoad = 64 * messageLoad
		h := start
		for _, m := range messages[:150] {
			h = f.add(h, m)
			f.search(Query{Text: "kiln"})
		}
		h = f.add(h, messages[150:]...)
		f.Equal(f.search(query), want)
		f.Equal(newFixture(f.TB, f.Store).search(query), want)
		scoped := query
		scoped.Handle = h.ID.String()
		f.Equal(f.search(scoped), want)
		if catalog := f.Catalog(); len(catalog.Backlog) > 0 || len(catalog.Segments) < 5 || len(catalog.Segments) > 15 {
			f.Errorf("%d segments, and %d messages in the backlog", len(catalog.Segments), len(catalog.Backlog))
		}
	})
}

// Each worker has its own Recall, as a process would, and they all index, merge and forget at once.
func TestSearchSeesAllThatWasStoredBeforeIt(t *testing.T) {
	onEachStore(t, func(f fixture) {
		var group errgroup.Group
		for worker := range 4 {
			group.Go(func() error {
				r, h, word := New(f.Store), start, fmt.Sprint("worker", string(rune('a'+worker)))
				for count := 1; count <= 25; count++ {
					batch := extend(h, user(fmt.Sprint(word, " ", count)))
					if err := f.Store.Commit(f.Context(), batch); err != nil {
						return err
					}
					h = batch.Histories[0]
					if hits, err := r.Search(f.Context(), Query{Text: word, Limit: 100}); err != nil || len(hits) != count {
						return fmt.Errorf("%d hits of %d: %w", len(hits), count, err)
					}
				}
				return nil
			})
		}
		for i := range 10 {
			h := f.say(start, fmt.Sprint("passing ", i))
			f.Equal(f.found(Query{Text: "passing"}), []int{0})
			f.Forget(h.Conversation())
		}
		f.OK(group.Wait())
	})
}

func TestForgottenIsNotFound(t *testing.T) {
	onEachStore(t, func(f fixture) {
		trunk := f.say(start, "a quokka")
		f.say(trunk, "a wombat")
		secret := f.say(trunk, "a numbat")
		scoped := Query{Text: "numbat", Handle: secret.ID.String()}
		f.Equal(f.found(scoped), []int{1})

		f.Forget(secret.Conversation())
		f.Equal(f.found(Query{Text: "numbat"}), []int{})
		f.Equal(len(f.found(Query{Text: "quokka wombat"})), 2)
		_, err := f.Search(f.Context(), scoped)
		f.Is(err, store.ErrNotFound)

		f.say(trunk, "a numbat")
		f.Equal(f.found(scoped), []int{1})
	})
}

func TestForgettingErasesTheIndexFromTheFiles(t *testing.T) {
	folder := t.TempDir()
	f := newFixture(t, openAt(t, filepath.Join(folder, "pleat.db")))
	onDisk := func(sample []byte) bool {
		files, err := filepath.Glob(filepath.Join(folder, "*"))
		f.OK(err)
		return slices.ContainsFunc(files, func(name string) bool {
			data, err := os.ReadFile(name)
			f.OK(err)
			return bytes.Contains(data, sample)
		})
	}
	// A sample of each page, from a first segment and from the one that replaces it.
	var samples [][]byte
	secret := start
	for seed := range uint64(2) {
		secret = f.add(secret, chatter(seed, 200, 100)...)
		for _, page := range f.pages() {
			samples = append(samples, page[:min(len(page), 64)])
		}
	}
	f.say(start, "a quokka")
	if !slices.ContainsFunc(samples, onDisk) {
		t.Fatal("the index is not in the files to begin with")
	}
	f.Forget(secret.Conversation())
	if slices.ContainsFunc(samples, onDisk) {
		t.Error("a page of the index is still in the files")
	}
}

func TestIndexIsSmallerThanItsMessages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, text := range map[string]func() string{
		"prose":   func() string { return messagetest.Prose(random, 100) },
		"Chinese": func() string { return messagetest.CJK(random, 100) },
		"hashes":  func() string { return fmt.Sprintf("%x %x %x", random.Uint64(), random.Uint64(), random.Uint64()) },
	} {
		f := inMemory(t)
		messages, content := make([]*message.Message, 1000), 0
		for i := range messages {
			messages[i] = user(text())
			content += len(messages[i].Raw)
		}
		f.add(start, messages...)
		if size := len(slices.Concat(f.pages()...)); size > content {
			t.Errorf("%s: an index of %d bytes for %d", name, size, content)
		}
	}
}

func TestFollowerIndexesAfterEachChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := inMemory(t)
		followed := f.Follow(slog.New(slog.DiscardHandler))
		defer followed.Stop()
		f.Store = followed
		caughtUp := func(backlog int) {
			f.Equal(len(f.Catalog().Backlog), backlog)
			time.Sleep(indexDelay)
			synctest.Wait()
			f.Equal(len(f.Catalog().Backlog), 0)
		}
		f.say(start, "a quokka")
		passing := f.say(start, "a wombat")
		caughtUp(2)
		f.Forget(passing.Conversation())
		caughtUp(1)

		for _, load := range []string{"a", "b"} {
			f.add(start, filler(load, bulkMessages)...)
			time.Sleep(indexDelay * 2 / 3)
		}
		caughtUp(2 * bulkMessages)
	})
}

func TestIndexingReadsFewOfTheSegments(t *testing.T) {
	f := inMemory(t)
	f.index.maxLoad = 8 * messageLoad
	h := f.add(start, filler("a", 100)...)
	f.OK(f.CatchUp(f.Context()))
	f.say(h, "a quokka")
	restarted := newFixture(t, f.Store)
	f.OK(restarted.CatchUp(f.Context()))
	shelf := restarted.index.shelf
	if opened := slices.DeleteFunc(slices.Clone(shelf), func(v *volume) bool { return v.Documents == nil }); len(shelf) < 10 || len(opened) > 2 {
		t.Errorf("%d of %d rosters are in memory", len(opened), len(shelf))
	}
}

func TestUnreadableMessageDoesNotStopTheIndex(t *testing.T) {
	f := inMemory(t)
	f.Say(start, 1, "{not JSON, but a quokka")
	f.Equal(f.found(Query{Text: "quokka"}), []int{0})
}
