package sqlite

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/sqlstore"
	"github.com/pleat/pleat/internal/store/storetest"
)

// childVariable holds a store's path when the test binary is to be a writer instead.
const childVariable = "PLEAT_TEST_WRITER"

func TestMain(m *testing.M) {
	if path := os.Getenv(childVariable); path != "" {
		fmt.Fprintln(os.Stderr, write(context.Background(), path))
		os.Exit(1)
	}
	m.Run()
}

// write waits for its input to close, then appends to one shared conversation
// until it is killed, printing each history that it has committed. On the side
// it stores and forgets conversations of another tenant.
func write(ctx context.Context, path string) error {
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	s, err := Open(ctx, path)
	for i := 0; err == nil || errors.Is(err, store.ErrConflict); i++ {
		var tip store.History
		named, missing := s.Named(ctx, "shared")
		if missing != nil && !errors.Is(missing, store.ErrNotFound) {
			return missing
		}
		tip.ID, tip.Length = named.History, int(named.Version)
		batch := storetest.Extend(tip, i, fmt.Sprint(os.Getpid(), i, strings.Repeat("x", rand.IntN(20000))))
		tip = batch.Histories[0]
		batch.Steps, batch.Move = []store.Step{storetest.Step(tip)}, storetest.Name("shared", tip)
		batch.Move.From, batch.Move.To.Version = named.History, named.Version+1
		if err = s.Commit(ctx, batch); err == nil {
			fmt.Println(tip.ID)
		}
		if err == nil && i%8 == 7 {
			brief := storetest.Extend(store.History{}, 0, string(batch.Messages[0].Raw))
			if err = s.Tenant("brief").Commit(ctx, brief); err == nil {
				_, err = s.Tenant("brief").Forget(ctx, []store.Conversation{brief.Histories[0].Conversation()})
			}
		}
	}
	return err
}

type child struct {
	*exec.Cmd
	start  io.Closer
	lines  *bufio.Scanner
	stderr strings.Builder
}

func startChild(f *storetest.Fixture, path string) *child {
	c := &child{Cmd: exec.CommandContext(f.Context(), os.Args[0])}
	c.Env, c.Stderr = append(os.Environ(), childVariable+"="+path), &c.stderr
	var err error
	c.start, err = c.StdinPipe()
	f.OK(err)
	out, err := c.StdoutPipe()
	f.OK(err)
	c.lines = bufio.NewScanner(out)
	f.OK(c.Start())
	return c
}

// Processes create one file together, write to it together, and are killed at any moment.
func TestKilledProcesses(t *testing.T) {
	f, path := &storetest.Fixture{TB: t}, ""
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 6 {
		if round%2 == 0 {
			path = tempPath(t)
		}
		children := []*child{startChild(f, path), startChild(f, path), startChild(f, path)}
		for _, c := range children {
			f.OK(c.start.Close())
		}
		var committed []ident.ID
		for i, c := range children {
			// The first is killed early, perhaps while it creates the tables; the others must carry on.
			for n := 0; ; n++ {
				if n == 10*i {
					time.Sleep(time.Duration(r.IntN(20_000)) * time.Microsecond)
					f.OK(c.Process.Kill())
				}
				if !c.lines.Scan() {
					break
				}
				id, err := ident.Parse(c.lines.Text())
				f.OK(err)
				committed = append(committed, id)
			}
			if _ = c.Wait(); c.stderr.Len() > 0 {
				t.Fatalf("a writer failed: %s", &c.stderr)
			}
		}
		after := openFixture(t, path)
		after.Equal(len(after.Find(committed...).Steps), len(committed))
		wantWhole(after, path)
		// No append was lost, or half made.
		all := after.Dump()
		after.Equal([]int{len(all.Messages), len(all.Steps), int(all.Named[0].Version)}, []int{len(all.Histories), len(all.Histories), len(all.Histories)})
		after.OK(after.Store.Close())
	}
}

func wantWhole(f *storetest.Fixture, path string) {
	f.Helper()
	f.Whole()
	c, err := connect(f.Context(), path, readerSettings)
	f.OK(err)
	c.Query("SELECT CAST(integrity_check AS BLOB) FROM pragma_integrity_check", func(r *sqlstore.Row) error {
		f.Equal(r.Text(), "ok")
		return nil
	})
	f.OK(errors.Join(c.err, c.close()))
}

func TestFullDisk(t *testing.T) {
	ctx, path := t.Context(), tempPath(t)
	d, err := open(ctx, path)
	f := storetest.Opened(t, sqlstore.New(d), err)
	limit := func(pages int) {
		f.OK(d.Transact(ctx, sqlstore.Write, nil, func(tx sqlstore.Tx) error {
			tx.Exec(fmt.Sprint("PRAGMA max_page_count = ", pages))
			return nil
		}))
	}
	tip := f.Say(store.History{}, 0, "first")
	before := f.Dump()
	batch := storetest.Extend(tip, 1, "small", strings.Repeat("large", 100*pageBytes), "last")

	limit(100)
	if err := f.Store.Commit(ctx, batch); err == nil || !strings.Contains(err.Error(), "free space") {
		t.Fatalf("got %v, want an error that names the cause", err)
	}
	f.Equal(f.Dump(), before)
	wantWhole(f, path)

	limit(10000)
	f.Commit(batch)
	wantWhole(f, path)
}

func TestWaitsForAnotherWriter(t *testing.T) {
	path := tempPath(t)
	f := openFixture(t, path)
	other := rawConn(t, path, "BEGIN IMMEDIATE")
	batch := storetest.Extend(store.History{}, 0, "a")

	f.Equal(len(f.Conversations()), 0)
	impatient, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	f.Is(f.Store.Commit(impatient, batch), context.DeadlineExceeded)

	closed := make(chan error)
	time.AfterFunc(10*time.Millisecond, func() { closed <- other.close() })
	f.Commit(batch)
	f.OK(<-closed)
}
