package resident

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/rank"
)

// TestMain lets the test binary stand in for pleat, with a lexical_ordered that lies.
func TestMain(m *testing.M) {
	var err error
	switch last := os.Args[len(os.Args)-1]; {
	case slices.Contains(os.Args, "--role"):
		err = Play(context.Background(), last, os.Stdin, os.Stdout)
	case slices.Contains(os.Args, "--baseline"):
		err = rank.ServeStream(os.Stdin, os.Stdout, rank.Baseline(strings.Replace(last, "lexical_ordered", "bm25", 1)))
	case slices.Contains(os.Args, "misbehave"):
		misbehave(last)
	default:
		m.Run()
	}
	if err != nil {
		os.Exit(1)
	}
}

// misbehave echoes, and goes wrong at the fifth line or at the end.
func misbehave(how string) {
	fmt.Fprintln(os.Stderr, "noise")
	in := bufio.NewScanner(os.Stdin)
	for n := 1; in.Scan(); n++ {
		if n == 5 {
			switch how {
			case "hang":
				time.Sleep(time.Minute)
			case "die":
				fmt.Print(in.Text())
				os.Exit(0)
			case "lie":
				fmt.Print(" ")
			case "stutter":
				fmt.Println(in.Text())
			case "flood":
				fmt.Print(strings.Repeat("x", 2*maxResponseBytes))
			}
		}
		fmt.Println(in.Text())
	}
	switch how {
	case "linger":
		time.Sleep(time.Minute)
	case "ramble":
		fmt.Println()
	case "fail":
		os.Exit(3)
	}
}

var small = Limits{Warmups: 2, Timed: 7, ChildMillis: 15_000, TotalMillis: 60_000, MaxResultBytes: 1 << 20, GOMAXPROCS: "1", GOMEMLIMIT: "256MiB"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freeze(t *testing.T, limits Limits, children ...string) (string, []plan) {
	folder := t.TempDir()
	must(t, Freeze(t.Context(), Setup{Children: children, Limits: limits}, folder))
	plans, _, err := thaw(folder)
	must(t, err)
	return folder, plans
}

func TestChildrenThatMisbehave(t *testing.T) {
	frozen, plans := freeze(t, small, Echo)
	atFifth, atEnd := Counts{10, 5, 4, 1, 5}, Counts{10, 10, 10, 0, 0}
	for how, want := range map[string]struct {
		failure string
		counts  Counts
	}{
		"behave":  {"", atEnd},
		"hang":    {failTimeout, atFifth},
		"die":     {failEnded, atFifth},
		"lie":     {failWrong, atFifth},
		"flood":   {failOversized, atFifth},
		"stutter": {failWrong, Counts{10, 6, 5, 1, 4}},
		"linger":  {failTimeout, atEnd},
		"ramble":  {failExtra, atEnd},
		"fail":    {failStatus, atEnd},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			j := job{Frozen: frozen, Args: []string{"misbehave", how}, Case: plans[0].Rows[1], Limits: small}
			if want.failure == failTimeout {
				j.Limits.ChildMillis = 2000
			}
			row, err := j.delegate(t.Context())
			if err != nil || row.Failure != want.failure || row.Counts != want.counts || len(row.RoundTrips) != want.counts.Completed-3 {
				t.Errorf("got %+v, %v; want %+v", row, err, want)
			}
			if (row.Child.CPUPerRequest != 0) && want.failure != "" {
				t.Error("a failed row has a cost per request")
			}
		})
	}
}

func TestRun(t *testing.T) {
	frozen, plans := freeze(t, small, Rank, Echo)
	out := filepath.Join(t.TempDir(), "out")
	results, err := Run(t.Context(), frozen, out, func(int, int) {})
	must(t, err)

	ranking := results.Plans[0]
	if len(ranking.Rows) != 24 || ranking.FailedRows != 6 || ranking.Totals != (Counts{240, 186, 180, 6, 54}) {
		t.Errorf("the liar's rows must stay in the totals: %d of %d failed, %+v", ranking.FailedRows, len(ranking.Rows), ranking.Totals)
	}
	for i, row := range ranking.Rows {
		if row.Case != plans[0].Rows[i] || row.Workload != []string{"same", "distinct"}[i%2] || row.Repeat != i/8+1 ||
			(row.Failure != "") != (row.Baseline == rank.LexicalOrdered) {
			t.Errorf("row %d is %+v", i, row)
		}
	}
	floor := results.Plans[1].Rows[0]
	first, _, _ := bytes.Cut(builtinRequests, []byte("\n"))
	if want := int64(10 * (len(first) + 1)); floor.BytesSent != want || floor.BytesReceived != want {
		t.Errorf("got %d and %d bytes, want %d each way", floor.BytesSent, floor.BytesReceived, want)
	}
	if runtime.GOOS != "windows" && min(floor.Spawn, floor.FirstResponse, floor.RoundTrip.P50, floor.Write.Max, floor.Validation.Max,
		floor.Child.CPUPerRequest, floor.Child.PeakRSS.Bytes, floor.Controller.CPU, floor.Controller.PeakRSS.Bytes) <= 0 {
		t.Errorf("a figure is missing from %+v", floor)
	}
	if table := results.Markdown(); strings.Count(table, "**"+failWrong+"**") != 6 || strings.Count(table, "not measured") != 2 {
		t.Errorf("the tables hide a failure:\n%s", table)
	}
	for _, path := range []string{filepath.Join(out, resultsFile), filepath.Join(out, tableFile), filepath.Join(frozen, plansFile)} {
		published, err := os.ReadFile(path)
		must(t, err)
		if bytes.Contains(published, []byte(os.TempDir())) || bytes.Contains(published, []byte("--stream")) {
			t.Errorf("%s holds a path or an argument", path)
		}
	}
	if _, err := Run(t.Context(), frozen, out, nil); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("a second run into the same folder: %v", err)
	}
}

func TestRunRefusesChangedBytes(t *testing.T) {
	frozen, plans := freeze(t, small, Rank)
	row := plans[0].Rows[7]
	for _, name := range []string{binaryFile, driverFile, manifestFile, row.Inputs, row.Expected} {
		path := filepath.Join(frozen, name)
		info, err := os.Stat(path)
		must(t, err)
		must(t, os.Truncate(path, info.Size()+1))
		if _, err := Run(t.Context(), frozen, t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), name+" has changed") {
			t.Errorf("with a byte added to %s: %v", name, err)
		}
		must(t, os.Truncate(path, info.Size()))
	}
}

func TestPlanLimits(t *testing.T) {
	limits := small
	limits.TotalMillis, limits.MaxResultBytes = 0, 100
	frozen, plans := freeze(t, limits, Echo)
	if got := runPlans(t.Context(), plans, frozen, func(int, int) {})[0]; got.Totals != (Counts{Planned: 60, Incomplete: 60}) || got.Rows[5].Failure != failOutOfTime {
		t.Errorf("with no time left: %+v", got)
	}
	if _, err := Run(t.Context(), frozen, t.TempDir(), func(int, int) {}); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("with no room for results: %v", err)
	}
	plans[0].Limits = small
	if got := runPlans(t.Context(), plans, t.TempDir(), func(int, int) {})[0]; got.FailedRows != 6 || got.Rows[0].Failure != failController {
		t.Errorf("with no controller: %+v", got)
	}
}

func TestSelectPayloads(t *testing.T) {
	payloads, m, err := selectPayloads(builtinRequests)
	must(t, err)
	dropped := map[string]int{}
	for _, entry := range m.Requests {
		dropped[entry.Dropped]++
	}
	if len(m.Requests) != 72 || len(payloads) != 48 || dropped["duplicate"] != 6 || dropped["candidate_count"] != 18 {
		t.Errorf("kept %d of %d, dropped %v", len(payloads), len(m.Requests), dropped)
	}
	renamed := bytes.ReplaceAll(payloads[0], []byte(`"c1"`), []byte(`"other"`))
	if _, _, err := selectPayloads(fmt.Appendf(nil, "%s\n%s", payloads[0], renamed)); err == nil {
		t.Error("one request under two ids passed for two")
	}
	if two, _, err := selectPayloads(fmt.Appendf(nil, "\ufeff%s\r\n\r\n%s", payloads[0], payloads[1])); !slices.EqualFunc(two, payloads[:2], bytes.Equal) {
		t.Errorf("got %q, %v", two, err)
	}
}

func TestSpread(t *testing.T) {
	var samples []int64
	for i := range int64(1024) {
		samples = append(samples, 1024-i)
	}
	if got := spreadOf(samples); got != (Spread{512, 973, 1024}) {
		t.Errorf("got %+v", got)
	}
}

// BenchmarkRespond is the child's share of a round trip, without the pipes.
func BenchmarkRespond(b *testing.B) {
	payloads, _, _ := selectPayloads(builtinRequests)
	for _, baseline := range rank.Baselines {
		b.Run(string(baseline), func(b *testing.B) {
			var responder rank.Responder
			var response []byte
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				response, _ = responder.Append(response[:0], payloads[i%len(payloads)], baseline)
			}
		})
	}
}
