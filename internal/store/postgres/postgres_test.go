package postgres

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
	"github.com/pleat/pleat/internal/store/storetest"
)

func openFixture(t testing.TB, location string) *storetest.Fixture {
	t.Helper()
	s, err := Open(t.Context(), location)
	return storetest.Opened(t, s, err)
}

func TestConformance(t *testing.T) {
	pgtest.URL(t) // Skip once, not for each test.
	storetest.Run(t, func(t *testing.T) store.Store { return openFixture(t, pgtest.URL(t)).Store })
}

func BenchmarkStore(b *testing.B) {
	storetest.Benchmark(b, func(b *testing.B) store.Store { return openFixture(b, pgtest.URL(b)).Store })
}

func TestReplicasStartTogether(t *testing.T) {
	location := pgtest.URL(t)
	start := func() {
		var replicas errgroup.Group
		for range 6 {
			replicas.Go(func() error {
				s, err := Open(t.Context(), location)
				if err != nil {
					return err
				}
				return errors.Join(s.Commit(t.Context(), storetest.Extend(store.History{}, 0, "a")), s.Close())
			})
		}
		if err := replicas.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	start()

	// A second run of this migration would fail.
	known := migrations
	defer func() { migrations = known }()
	migrations = slices.Concat(known, []string{`CREATE TABLE later (n bigint)`})
	start()
	pgtest.Exec(t, location, `SELECT FROM later`)

	migrations = known
	refused(t, location, "upgrade pleat")
}

func refused(t *testing.T, location, advice string) (message string) {
	t.Helper()
	_, err := Open(t.Context(), location)
	if err == nil || !strings.Contains(err.Error(), advice) {
		t.Fatalf("got %v, want an error that says %q", err, advice)
	}
	return err.Error()
}

func TestForeignSchema(t *testing.T) {
	location := pgtest.URL(t)
	pgtest.Exec(t, location, `CREATE TABLE messages (theirs text)`)
	refused(t, location, "another program's tables")
	pgtest.Exec(t, location, `SELECT theirs FROM messages; CREATE TABLE pleat_format (); CREATE TABLE tenants ()`)
	refused(t, strings.Replace(location, "search_path=", "search_path=no_", 1), "no schema")
}

func TestErrorsHoldNoPassword(t *testing.T) {
	host := hangUp(t)
	for location, advice := range map[string]string{
		"postgres://me:SECRET@HOST/db":                            "unavailable",
		"postgres://HOST/db?password=SECRET":                      "unavailable",
		"postgres://me:SECRET@x@HOST/db":                          "unavailable",
		"postgres://me:SECRET@HOST/db?sslmode=never":              "sslmode",
		"postgres://HOST/db?password=SECRET&pool_max_conns=x":     "pool_max_conns",
		"postgres://HOST/db?sslpassword=SECRET&connect_timeout=x": "connect_timeout",
		"postgres://me:SECRET%@HOST/db":                           "percent-encoded",
		"postgres://me:SECRET/x@HOST/db":                          "percent-encoded",
		"postgres://me:1/SECRET@HOST/db":                          "percent-encoded",
		"postgres://me:1#SECRET@HOST/db":                          "percent-encoded",
		"postgres://me:1?SECRET@HOST/db":                          "percent-encoded",
	} {
		if message := refused(t, strings.Replace(location, "HOST", host, 1), advice); strings.Contains(message, "SECRET") {
			t.Errorf("%s: the password is in %q", location, message)
		}
	}
}

// hangUp returns the address of a server that drops every connection.
func hangUp(t *testing.T) string {
	l := newLink(t, "")
	l.set(false)
	return l.address
}

// openLinked opens a store whose connections all go through one link.
func openLinked(t *testing.T) (*storetest.Fixture, *link) {
	u, err := url.Parse(pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	l := newLink(t, u.Host)
	u.Host = l.address
	return openFixture(t, u.String()), l
}

func TestOutage(t *testing.T) {
	f, l := openLinked(t)
	ctx := t.Context()
	h := f.Say(store.History{}, 0, "before")

	l.set(false)
	f.Is(f.Store.Ping(ctx), store.ErrUnavailable)
	f.Is(f.Store.Commit(ctx, storetest.Extend(h, 1, "during")), store.ErrUnavailable)
	l.set(true)
	h = f.Say(h, 2, "after")

	// A restart between two requests fails neither.
	l.set(true)
	h = f.Say(h, 3, "after a restart")
	f.Equal(f.Conversations(), []store.Conversation{h.Conversation()})

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	f.Is(f.Store.Ping(cancelled), context.Canceled)
}

func TestAServerThatFallsSilentIsUnavailable(t *testing.T) {
	f, l := openLinked(t)
	usual := maxRequestWait
	// The pool checks a connection that has been idle for a second before it hands it out.
	for i, idle := range []time.Duration{0, 1100 * time.Millisecond} {
		f.Say(store.History{}, i, "before")
		time.Sleep(idle)
		ctx, cancel := context.WithTimeout(t.Context(), usual)
		l.silence.Lock()
		maxRequestWait = 100 * time.Millisecond
		err := f.Store.Commit(ctx, storetest.Extend(store.History{}, 9, "during"))
		maxRequestWait = usual
		l.set(true)
		l.silence.Unlock()
		cancel()
		f.Is(err, store.ErrUnavailable)
	}
}

// A link carries connections to a server while it is up.
type link struct {
	address string
	mu      sync.Mutex
	down    bool
	conns   []net.Conn
	// silence, while it is locked, holds up all bytes.
	silence sync.RWMutex
}

func newLink(t *testing.T, server string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &link{address: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		l.set(false)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l.carry(client, server)
		}
	}()
	return l
}

func (l *link) carry(client net.Conn, address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.down {
		if server, err := net.Dial("tcp", address); err == nil {
			l.conns = append(l.conns, client, server)
			go l.pump(client, server)
			go l.pump(server, client)
			return
		}
	}
	_ = client.Close()
}

func (l *link) pump(to, from net.Conn) {
	_, _ = io.Copy(io.MultiWriter(l, to), from)
	_ = to.Close()
}

// Write waits out a silence.
func (l *link) Write(p []byte) (int, error) {
	l.silence.RLock()
	defer l.silence.RUnlock()
	return len(p), nil
}

// set drops every connection, and says whether to carry new ones.
func (l *link) set(up bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.Close()
	}
	l.down, l.conns = !up, nil
}
