// Package compat holds this code to the stores and archives that each format's
// first release wrote. docs/dev/formats.md says how to add one.
package compat

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/archive"
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
	"github.com/pleat/pleat/internal/store/stores"
	"github.com/pleat/pleat/internal/store/storetest"
)

// A fixture is a folder of these files. They are compressed, so nothing can open one in place.
const (
	storeFile   = "pleat.db.gz"
	archiveFile = "archive.jsonl.gz"
	factsFile   = "facts.json.gz"
)

// facts are what the release that wrote a fixture saw.
type facts struct {
	Budget int
	// Proxied are conversations of the default tenant, and Named is one of another.
	Proxied []proxied
	Named   named
	// Views has the hash of each step's view.
	Views map[string]string
}

type proxied struct {
	Path string
	// Word is in this conversation alone.
	Word string
	// Last is the agent's last request, and Sent is what the provider got for it. Next was never sent.
	Last, Sent, Next string
	// Recall is set if it had recall and notes in context, at recallBudget.
	Recall bool `json:",omitempty"`
}

// recallBudget is in released fixtures, so it cannot change.
const recallBudget = 12_000

func (want *facts) transport(e *pleat.Engine, base http.RoundTripper, withRecall bool) http.RoundTripper {
	if withRecall {
		return e.Transport(pleat.TransportOptions{Base: base, Budget: recallBudget, Recall: true, SummarizerModel: "same"})
	}
	return e.Transport(pleat.TransportOptions{Base: base, Budget: want.Budget})
}

type named struct {
	Tenant, Name, Handle string
	Messages, View       []string
}

func TestTodaysFormatsHaveAFixture(t *testing.T) {
	if *write {
		writeFixture(t)
	}
	if _, err := os.Stat(currentFixture()); err != nil {
		t.Errorf("there is no fixture of today's formats: go test ./e2e/compat -write")
	}
}

func TestFixtures(t *testing.T) {
	folders, _ := filepath.Glob("testdata/store*-archive*") // fails only for a bad pattern
	for _, folder := range folders {
		for name, restore := range map[string]func(*testing.T) string{
			"store":                 func(t *testing.T) string { return copied(t, folder) },
			"PostgreSQL":            func(t *testing.T) string { return restoredSchema(t, folder) },
			"archive":               func(t *testing.T) string { return imported(t, folder, filepath.Join(t.TempDir(), "pleat.db")) },
			"archive to PostgreSQL": func(t *testing.T) string { return imported(t, folder, pgtest.URL(t)) },
		} {
			t.Run(filepath.Base(folder)+"/"+name, func(t *testing.T) { wantWhole(t, folder, restore(t)) })
		}
	}
}

func factsOf(t *testing.T, folder string) *facts {
	var f facts
	check(t, json.Unmarshal(unzip(t, folder, factsFile), &f))
	return &f
}

// wantWhole holds the store at a location to all that a fixture promises.
func wantWhole(t *testing.T, folder, location string) {
	want := factsOf(t, folder)
	want.records(open(t, location), open(t, imported(t, folder, filepath.Join(t.TempDir(), "pleat.db"))))
	want.proxiedGoOn(t, location)
	want.namedGoesOn(t, location)
}

// records wants all that the archive has, each message under its old hash, and every node and view within reach.
func (want *facts) records(s, archived *storetest.Fixture) {
	views := map[string]string{}
	for _, tenant := range []string{"", want.Named.Tenant} {
		s := s.Tenant(tenant)
		all := s.Dump()
		s.Equal(all, archived.Tenant(tenant).Dump())
		for _, record := range all.Messages {
			m, err := dialect.Parse(record.Raw)
			s.OK(err)
			s.Equal(m.ID, record.ID)
		}
		for _, node := range all.Nodes {
			var originals bytes.Buffer
			s.OK(recall.New(s.Store).WriteRaw(s.Context(), &originals, node.ID.String()))
			s.Equal(bytes.Count(originals.Bytes(), []byte("\n")), node.Length)
		}
		hashViews(s, all.Steps, views)
	}
	s.Equal(views, want.Views)
}

func hashViews(s *storetest.Fixture, steps []store.Step, views map[string]string) {
	playback := engine.NewPlayback(s.Store)
	for _, record := range steps {
		step, err := engine.DecodeStep(record)
		s.OK(err)
		sent, err := playback.Sent(s.Context(), step)
		s.OK(err)
		sum := sha256.New()
		for _, m := range slices.Concat(sent.Preamble, sent.Lead, sent.Messages) {
			sum.Write(m.Raw)
		}
		views[fmt.Sprint(step.History, " ", step.Profile, " ", step.Generation)] = fmt.Sprintf("%.8x", sum.Sum(nil))
	}
}

// proxiedGoOn wants the view that was last sent, thinking included, so that an upgrade costs no cache write.
func (want *facts) proxiedGoOn(t *testing.T, location string) {
	e := openEngine(t, summarizing(location))
	upstream := newUpstream()
	for _, c := range want.Proxied {
		client := &http.Client{Transport: want.transport(e, upstream, c.Recall)}
		hits, err := e.Search(t.Context(), c.Word, pleat.SearchOptions{Limit: 1})
		if err != nil || len(hits) == 0 || !strings.Contains(hits[0].Snippet, c.Word) {
			t.Errorf("a search for %s gives %v, %v", c.Word, hits, err)
		}
		post(t, client, c.Path, c.Last)
		if upstream.last != c.Sent {
			t.Errorf("%s: the provider got\n%s\nand before the upgrade\n%s", c.Word, upstream.last, c.Sent)
		}
		post(t, client, c.Path, c.Next)
	}
	for _, call := range upstream.Calls() {
		check(t, call.Err())
	}
}

func (want *facts) namedGoesOn(t *testing.T, location string) {
	e := openEngine(t, pleat.Config{Store: location, Tenant: want.Named.Tenant})
	conversation := e.Conversation(want.Named.Name)
	view, err := conversation.View(t.Context(), pleat.Options{Budget: want.Budget})
	check(t, err)
	if got := texts(view.Messages); !slices.Equal(got, want.Named.View) || view.Handle != want.Named.Handle {
		t.Errorf("the view is %s %s, and was %s %s", view.Handle, got, want.Named.Handle, want.Named.View)
	}
	page, err := e.Expand(t.Context(), want.Named.Handle, pleat.ExpandOptions{Raw: true, MaxTokens: 100_000})
	check(t, err)
	if !slices.EqualFunc(page.Entries, want.Named.Messages, func(e pleat.Entry, raw string) bool { return e.Text == raw }) {
		t.Errorf("the messages are %v, and were %s", page, want.Named.Messages)
	}
	check(t, conversation.Append(t.Context(), json.RawMessage(`{"role":"assistant","content":"Still here."}`)))
	check(t, e.Forget(t.Context(), want.Named.Name))
}

// An upstream is a strict provider that remembers the last body of the agent's.
type upstream struct {
	*fake.Provider
	last string
	// searches makes the model's next reply a call of pleat's tool.
	searches bool
}

const noteOpening = "This message is from pleat"

func newUpstream() *upstream {
	u := &upstream{}
	u.Provider = fake.New(fake.Config{TokenScale: 1.2, Model: func(r *fake.Request) fake.Reply {
		switch {
		case r.Contains(noteOpening):
			return fake.Reply{Text: "<notes>The agent read the reports, and all was well.</notes><state>More reports remain.</state>"}
		case u.searches:
			u.searches = false
			return fake.Reply{Thinking: "Look back.", Calls: []fake.Invocation{{Name: "pleat_search", Arguments: `{"query":"part 3 of 1"}`}}}
		}
		return agenttest.Model(r)
	}})
	return u
}

func (u *upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodPost {
		return u.Provider.RoundTrip(r)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(body, []byte(noteOpening)) { // which is asked for in the background
		u.last = string(body)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return u.Provider.RoundTrip(r)
}

func newPost(t *testing.T, path, body string) *http.Request {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, "http://provider.invalid"+path, strings.NewReader(body))
	check(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}}
	return request
}

func post(t *testing.T, client *http.Client, path, body string) {
	t.Helper()
	response, err := client.Do(newPost(t, path, body))
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	if reply, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s %v", path, response.Status, reply, err)
	}
}

func copied(t *testing.T, folder string) string {
	location := filepath.Join(t.TempDir(), "pleat.db")
	check(t, os.WriteFile(location, unzip(t, folder, storeFile), 0o600))
	return location
}

// restoredSchema loads what pg_dump --inserts made of a schema into which a fixture's release had imported its archive.
func restoredSchema(t *testing.T, folder string) (location string) {
	format, _, _ := strings.Cut(filepath.Base(folder), "-")
	location = pgtest.URL(t)
	pgtest.Exec(t, location, string(unzip(t, "testdata", format+"-postgres.sql.gz")))
	return location
}

func imported(t *testing.T, folder, location string) string {
	a, err := archive.Open(bytes.NewReader(unzip(t, folder, archiveFile)))
	check(t, err)
	_, err = a.Import(t.Context(), open(t, location).Store, a.Tenants)
	check(t, err)
	check(t, a.Close())
	return location
}

func open(t *testing.T, location string) *storetest.Fixture {
	s, err := stores.Open(t.Context(), location)
	return storetest.Opened(t, s, err)
}

func openEngine(t *testing.T, c pleat.Config) *pleat.Engine {
	e, err := pleat.Open(t.Context(), c)
	check(t, err)
	t.Cleanup(func() { check(t, e.Close()) })
	return e
}

func unzip(t *testing.T, folder, name string) []byte {
	packed, err := os.ReadFile(filepath.Join(folder, name))
	check(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	data, err := io.ReadAll(reader)
	check(t, err)
	return data
}

func texts(messages []json.RawMessage) (all []string) {
	for _, m := range messages {
		all = append(all, string(m))
	}
	return all
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
