package compat

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/archive"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/sqlite"
)

var write = flag.Bool("write", false, "first write the fixture of today's formats")

func currentFixture() string {
	return filepath.Join("testdata", fmt.Sprintf("store%d-archive%d", sqlite.FormatVersion(), archive.Version))
}

func writeFixture(t *testing.T) {
	if _, err := os.Stat(currentFixture()); err == nil {
		t.Fatalf("%s exists: remove it first, and only if no release has had these formats", currentFixture())
	}
	location := filepath.Join(t.TempDir(), "pleat.db")
	f := &facts{Budget: 3000, Views: map[string]string{}}
	var exported bytes.Buffer
	// The end of the subtest closes the store, which leaves all of it in one file.
	if !t.Run("write", func(t *testing.T) {
		f.proxy(t, location)
		f.appendNamed(t, location)
		s := open(t, location)
		tenants := []string{"", f.Named.Tenant}
		for _, tenant := range tenants {
			s.OK(recall.New(s.Tenant(tenant).Store).CatchUp(t.Context()))
			index, err := s.Tenant(tenant).Store.Catalog(t.Context(), 1)
			s.OK(err)
			s.Equal(len(index.Segments) > 0 && len(index.Backlog) == 0, true)
			hashViews(s.Tenant(tenant), s.Tenant(tenant).Dump().Steps, f.Views)
		}
		wantEveryKind(t, s.Dump())
		_, err := archive.Export(t.Context(), s.Store, tenants, &exported)
		s.OK(err)
	}) {
		t.FailNow()
	}
	database, err := os.ReadFile(location)
	check(t, err)
	recorded, err := json.Marshal(f)
	check(t, err)

	check(t, os.MkdirAll(currentFixture(), 0o755))
	for name, data := range map[string][]byte{storeFile: database, archiveFile: exported.Bytes(), factsFile: recorded} {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(data) // Close reports any error
		check(t, w.Close())
		check(t, os.WriteFile(filepath.Join(currentFixture(), name), packed.Bytes(), 0o644))
	}
}

func summarizing(location string) pleat.Config {
	return pleat.Config{Store: location, Summarizer: summarizer{}, Wait: true}
}

type summarizer struct{}

func (summarizer) Summarize(_ context.Context, r pleat.SummaryRequest) (string, error) {
	return fmt.Sprintf("The agent read %d bytes of reports, at level %d.", len(r.Text), r.Level), nil
}

// proxy plays three agents of each API: a trunk, a branch with a result that has to be clipped, and one with recall and notes.
func (f *facts) proxy(t *testing.T, location string) {
	e := openEngine(t, summarizing(location))
	upstream := newUpstream()
	transport := f.transport(e, upstream, false)
	finish := func(a *agenttest.Agent, withRecall bool) {
		last := string(a.Body(a.History))
		a.Run(t, 1)
		next := string(a.Body(a.History))
		f.Proxied = append(f.Proxied, proxied{Path: a.API.Path(), Word: a.Name, Last: last, Sent: upstream.last, Next: next, Recall: withRecall})
	}
	for i, api := range fake.APIs {
		word := []string{"heron", "otter", "lynx", "ibis"}[i]
		trunk := agenttest.NewAgent(word, api, "", transport)
		trunk.History = []fake.Message{fake.Say(fake.User, "Go through the reports by "+word+".")}
		trunk.ResultLines = 10
		trunk.Run(t, 16)

		branch := agenttest.NewAgent("branch"+word, api, "", transport)
		branch.History, branch.ResultLines = slices.Clone(trunk.History), 150
		branch.Run(t, 1)
		branch.ResultLines = 2
		branch.Run(t, 1)
		finish(branch, false)

		trunk.Run(t, 5)
		finish(trunk, false)

		recaller := agenttest.NewAgent("recaller"+word, api, "", f.transport(e, upstream, true))
		recaller.History = []fake.Message{fake.Say(fake.User, "Go through the reports by "+recaller.Name+".")}
		for recaller.Header.Get("Pleat-Action") != "refolded" {
			recaller.Run(t, 1)
		}
		upstream.searches = true
		recaller.Run(t, 1)
		finish(recaller, true)
	}
}

// appendNamed has no summarizer, so its views hold digests.
func (f *facts) appendNamed(t *testing.T, location string) {
	n := &f.Named
	n.Tenant, n.Name = "team", "ticket-4711"
	conversation := openEngine(t, pleat.Config{Store: location, Tenant: n.Tenant}).Conversation(n.Name)
	session, err := os.ReadFile("../../examples/session.jsonl")
	check(t, err)
	for line := range strings.Lines(string(session)) {
		n.Messages = append(n.Messages, strings.TrimSpace(line))
		check(t, conversation.Append(t.Context(), json.RawMessage(strings.TrimSpace(line))))
		if strings.HasPrefix(line, `{"role":"user"`) {
			_, err := conversation.View(t.Context(), pleat.Options{Budget: f.Budget})
			check(t, err)
		}
	}
	view, err := conversation.View(t.Context(), pleat.Options{Budget: f.Budget})
	check(t, err)
	n.Handle, n.View = view.Handle, texts(view.Messages)
}

// wantEveryKind keeps a change of defaults from making a fixture that proves less.
func wantEveryKind(t *testing.T, all *store.Records) {
	for kind, present := range map[string]bool{
		"summarized merge": slices.ContainsFunc(all.Nodes, func(n store.Node) bool { return n.Level > 1 && n.Summary != "" }),
		"step with usage":  slices.ContainsFunc(all.Steps, func(s store.Step) bool { return s.Outcome.Input > 0 && !s.Cut.IsZero() }),
		"clip":             slices.ContainsFunc(all.Steps, func(s store.Step) bool { return len(s.Blobs) > 2 }),
		"note":             slices.ContainsFunc(all.Nodes, func(n store.Node) bool { return !n.History.IsZero() && n.Summary != "" }),
		"aside":            slices.ContainsFunc(all.Calls, func(c store.Call) bool { return len(c.Aside) > 0 }),
		"summary's call":   slices.ContainsFunc(all.Calls, func(c store.Call) bool { return c.Purpose == store.Summary }),
		"calibration":      len(all.Calibrations) > 0,
	} {
		if !present {
			t.Errorf("the fixture would have no %s: lengthen its conversations", kind)
		}
	}
}
