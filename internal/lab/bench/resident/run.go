package resident

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	resultsFile = "results.json"
	tableFile   = "results.md"

	// reportGrace is how long after its child's deadline a controller may take to report.
	reportGrace = 2 * time.Second
)

// Results are what one run measured. They hold no path, argument or standard error.
type Results struct {
	PlansSHA256 string       `json:"plans_sha256"`
	System      string       `json:"system"`
	CPUs        int          `json:"cpus"`
	Plans       []PlanResult `json:"plans"`
}

// A PlanResult has a row for every row of its plan, failed or not.
type PlanResult struct {
	Child      string `json:"child"`
	Binary     Build  `json:"binary"`
	FailedRows int    `json:"failed_rows"`
	Totals     Counts `json:"totals"`
	Rows       []Row  `json:"rows"`
}

// Run runs the plans in a frozen folder and writes the results into a fresh
// one. It calls progress after each row. A failed row is a result, not an error.
func Run(ctx context.Context, frozen, out string, progress func(done, all int)) (*Results, error) {
	frozen, err := filepath.Abs(frozen)
	if err != nil {
		return nil, err
	}
	plans, hash, err := thaw(frozen)
	if err != nil {
		return nil, err
	}
	if err := makeFresh(out); err != nil {
		return nil, err
	}
	results := &Results{PlansSHA256: hash, System: runtime.GOOS + "/" + runtime.GOARCH, CPUs: runtime.NumCPU()}
	results.Plans = runPlans(ctx, plans, frozen, progress)
	data, err := json.Marshal(results, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	table := []byte(results.Markdown())
	if size, limit := len(data)+len(table), plans[0].Limits.MaxResultBytes; size > limit {
		return nil, fmt.Errorf("the results take %d bytes, over the limit of %d: freeze fewer plans", size, limit)
	}
	return results, errors.Join(
		os.WriteFile(filepath.Join(out, resultsFile), data, 0o644),
		os.WriteFile(filepath.Join(out, tableFile), table, 0o644))
}

// thaw reads the plans, and checks that all they name is as it was frozen, this program included.
func thaw(frozen string) (plans []plan, hash string, err error) {
	data, err := os.ReadFile(filepath.Join(frozen, plansFile))
	if err != nil {
		return nil, "", fmt.Errorf("%w; name the folder that --freeze-only made", err)
	}
	if err := json.Unmarshal(data, &plans, json.RejectUnknownMembers(true)); err != nil || len(plans) == 0 {
		return nil, "", fmt.Errorf("%s holds no plans that this version can read: freeze new ones", plansFile)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, "", err
	}
	driver, err := hashFile(self)
	if err != nil {
		return nil, "", err
	}
	for _, p := range plans {
		if p.Driver.SHA256 != driver {
			return nil, "", fmt.Errorf("another build froze these plans: run them with %s", filepath.Join(frozen, driverFile))
		}
		if err := p.verify(frozen); err != nil {
			return nil, "", err
		}
	}
	return plans, hashOf(data), nil
}

// runPlans keeps each plan's order, and spreads every plan's rows over the whole
// run, so that a machine whose speed drifts does not skew one against another.
func runPlans(ctx context.Context, plans []plan, frozen string, progress func(done, all int)) []PlanResult {
	type turn struct{ plan, row int }
	var turns []turn
	results, spent := make([]PlanResult, len(plans)), make([]time.Duration, len(plans))
	for i, p := range plans {
		results[i] = PlanResult{Child: p.Child, Binary: p.Binary}
		for row := range p.Rows {
			turns = append(turns, turn{i, row})
		}
	}
	due := func(t turn) float64 { return (float64(t.row) + 0.5) / float64(len(plans[t.plan].Rows)) }
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(due(a), due(b)) })

	for done, t := range turns {
		p, result, start := &plans[t.plan], &results[t.plan], time.Now()
		row := p.runRow(ctx, frozen, p.Rows[t.row], millis(p.Limits.TotalMillis)-spent[t.plan])
		spent[t.plan] += time.Since(start)
		if row.Failure != "" {
			result.FailedRows++
		}
		result.Totals.add(row.Counts)
		result.Rows = append(result.Rows, row)
		progress(done+1, len(turns))
	}
	return results
}

func (p *plan) runRow(ctx context.Context, frozen string, c Case, left time.Duration) Row {
	j := job{Frozen: frozen, Args: p.childArgs(c), Case: c, Limits: p.Limits}
	if j.Limits.ChildMillis = min(p.Limits.ChildMillis, left.Milliseconds()); j.Limits.ChildMillis <= 0 {
		return unstarted(c, p.Limits, failOutOfTime)
	}
	row, err := j.delegate(ctx)
	if err != nil {
		return unstarted(c, p.Limits, failController)
	}
	return row
}

func (p *plan) childArgs(c Case) []string {
	switch p.Child {
	case Rank:
		return []string{"rank", "--stream", "--baseline", string(c.Baseline)}
	case Stdio:
		return stdioArgs
	default:
		return roleArgs(Echo)
	}
}

// delegate has a fresh controller do the job, in an empty folder.
func (j *job) delegate(ctx context.Context) (row Row, err error) {
	request, err := json.Marshal(j)
	if err != nil {
		return row, err
	}
	folder, err := os.MkdirTemp("", "pleat-row-")
	if err != nil {
		return row, err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // no reason to lose the row

	ctx, cancel := context.WithTimeout(ctx, millis(j.Limits.ChildMillis)+reportGrace)
	defer cancel()
	controller := exec.CommandContext(ctx, filepath.Join(j.Frozen, driverFile), roleArgs(controllerRole)...)
	controller.Dir, controller.Env, controller.Stdin = folder, j.Limits.environ(), bytes.NewReader(request)
	controller.Args[0] = programName
	report, err := controller.Output()
	if err != nil {
		return row, err
	}
	err = json.Unmarshal(report, &row)
	return row, err
}
