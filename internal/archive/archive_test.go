package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
	"github.com/pleat/pleat/internal/store/stores"
	"github.com/pleat/pleat/internal/store/storetest"
)

var tenants = []string{"", storetest.Awkward}

func empty(t testing.TB) *storetest.Fixture { return &storetest.Fixture{TB: t, Store: memory.New()} }

func sample(t testing.TB) *storetest.Fixture {
	f := empty(t)
	f.OK(f.Store.Restore(t.Context(), 0, storetest.Sample()))
	f.Tenant(storetest.Awkward).Say(store.History{}, 0, "another tenant's")
	return f
}

func export(f *storetest.Fixture) string {
	f.Helper()
	var out strings.Builder
	_, err := Export(f.Context(), f.Store, tenants, &out)
	f.OK(err)
	return out.String()
}

func load(f *storetest.Fixture, archive string, tenants ...string) Imported {
	f.Helper()
	a, err := Open(strings.NewReader(archive))
	f.OK(err)
	imported, err := a.Import(f.Context(), f.Store, tenants)
	f.OK(err)
	f.OK(a.Close())
	return imported
}

func wantSame(got, want *storetest.Fixture) {
	got.Helper()
	for _, tenant := range tenants {
		got.Equal(got.Tenant(tenant).Dump(), want.Tenant(tenant).Dump())
	}
}

// golden returns the sample as a format's first release exported it. Archives
// that people have kept must stay readable, so these files never change.
func golden(t testing.TB, version int) string {
	archive, err := os.ReadFile(fmt.Sprintf("testdata/version%d.jsonl", version))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(archive), "\r\n", "\n")
}

func TestFormat(t *testing.T) {
	f := empty(t)
	f.Equal(load(f, golden(t, Version), tenants...).Totals, Totals{Tenants: 2, Messages: 7, Summaries: 1, Steps: 1})
	wantSame(f, sample(t))
	f.Equal(export(f), golden(t, Version))
}

func TestFormat1(t *testing.T) {
	f, want := empty(t), sample(t).Dump()
	want.Calls, want.Steps[0].HasAsides = nil, false
	a, err := Open(strings.NewReader(golden(t, 1)))
	f.OK(err)
	a.intact = func(m store.Message) bool { return m.ID == storetest.ID(string(m.Raw)) }
	imported, err := a.Import(t.Context(), f.Store, tenants)
	f.OK(errors.Join(err, a.Close()))
	f.Equal(imported.Totals, Totals{Tenants: 2, Messages: 7, Summaries: 1, Steps: 1})
	f.Equal(f.Dump(), want)
}

func TestDamagedTextStaysMarked(t *testing.T) {
	source, f := empty(t), empty(t)
	source.OK(source.Store.Restore(t.Context(), 0, storetest.DamagedSample()))
	f.Equal(load(f, export(source), tenants...).Damaged, source.Dump().Damaged())
	f.RepairSample()
}

func TestThroughEachStore(t *testing.T) {
	for name, location := range map[string]func(testing.TB) string{
		"sqlite":   func(t testing.TB) string { return filepath.Join(t.TempDir(), "pleat.db") },
		"postgres": pgtest.URL,
	} {
		t.Run(name, func(t *testing.T) {
			source, back := sample(t), empty(t)
			big := source.Say(store.History{}, 0, strings.Repeat("over a batch ", batchBytes/12), "and after it")
			s, err := stores.Open(t.Context(), location(t))
			middle := storetest.Opened(t, s, err)
			for range 2 {
				middle.Equal(load(middle, export(source), tenants...).Taken, []string{})
			}
			load(back, export(middle), tenants...)
			back.Equal(len(back.Find(big.ID).Steps), 1)
			back.Equal(export(back) == export(source), true)
		})
	}
}

func TestAsPeopleSaveIt(t *testing.T) {
	clean := golden(t, Version)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, archive := range []string{"\ufeff" + clean, wide, strings.ReplaceAll(clean, "\n", " \r\n\r\n"), "\n" + strings.TrimSpace(clean)} {
		f := empty(t)
		load(f, archive, tenants...)
		wantSame(f, sample(t))
	}
}

func TestDamage(t *testing.T) {
	clean := golden(t, Version)
	lines := strings.SplitAfter(clean, "\n")
	without := func(i int) string { return strings.Replace(clean, lines[i], "", 1) }
	for archive, cause := range map[string]string{
		"":                                    "not an archive",
		`{"role":"user","content":"hi"}`:      "pleat fold",
		`{"role":"pleat_archive"}`:            "not an archive",
		`{"pleat_archive":3,"more":true}`:     "upgrade pleat",
		lines[0] + lines[1] + `{"mess`:        "line 3: the archive is damaged",
		lines[0] + `{"novel":{}}`:             "line 2: the archive is damaged",
		without(1):                            "before any tenant",
		without(2):                            "not as they were written",
		without(len(lines) - 2):               "cut short",
		"```\n" + clean:                       "has been changed",
		strings.ReplaceAll(clean, "\n", "\r"): "has been changed",
		clean + clean:                         "one archive at a time",
		strings.Replace(clean, "redacted", "retracted", 1): "not as they were written",
	} {
		if _, err := Open(strings.NewReader(archive)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.80q: got %v, want an error that says %q", archive, err, cause)
		}
	}
	for i := 0; i < len(clean)-1; i += 7 {
		flipped := []byte(clean)
		flipped[i] ^= 1
		for _, archive := range [][]byte{flipped, flipped[:i]} {
			if read(bytes.NewReader(archive), func(*entry, int) error { return nil }) == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
}

func TestOneTenantAndTakenNames(t *testing.T) {
	f := empty(t)
	ours := f.Say(store.History{}, 9, "ours")
	f.Commit(&store.Batch{Move: storetest.Name(storetest.Awkward, ours)})
	f.Equal(load(f, golden(t, Version), "").Taken, []string{storetest.Awkward})
	listed := f.Conversations()
	f.Equal([]any{listed[0].History, listed[1].History}, []any{ours.ID, storetest.Sample().Named[0].History})
	f.Equal(f.Tenant(storetest.Awkward).Dump(), &store.Records{})
}

func TestLeasesStayBehind(t *testing.T) {
	source, f := sample(t), empty(t)
	node := storetest.Sample().Nodes[1].ID
	for _, s := range []*storetest.Fixture{source, f} {
		_, fence, err := s.Store.Claim(t.Context(), node, storetest.Time(10), storetest.Time(20))
		f.OK(err)
		f.Equal(fence != 0, true)
		load(f, export(source), "")
	}
}

// forgetful forgets all that it can after each batch, as a proxy with --retain might.
type forgetful struct {
	store.Store
	f *storetest.Fixture
}

func (s forgetful) Tenant(string) store.Store { return s }

func (s forgetful) Restore(ctx context.Context, epoch int64, r *store.Records) error {
	idle := s.f.Say(store.History{}, 0, "idle")
	defer s.f.Forget(idle.Conversation())
	return s.Store.Restore(ctx, epoch, r)
}

func TestForgetDuringImport(t *testing.T) {
	source, f := empty(t), empty(t)
	source.Say(store.History{}, 0, strings.Repeat("x", batchBytes))
	a, err := Open(strings.NewReader(export(source)))
	f.OK(err)
	_, err = a.Import(t.Context(), forgetful{f.Store, f}, a.Tenants)
	f.Is(err, store.ErrConflict)
	f.Whole()
	f.OK(a.Close())
}
