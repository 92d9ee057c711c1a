package resident

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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
	done, all := 0, 0
	for _, p := range plans {
		all += len(p.Rows)
	}
	for _, p := range plans {
		results.Plans = append(results.Plans, p.run(ctx, frozen, func() {
			done++
			progress(done, all)
		}))
	}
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

func (p *plan) run(ctx context.Context, frozen string, rowDone func()) PlanResult {
	result := PlanResult{Child: p.Child, Binary: p.Binary}
	deadline := time.Now().Add(millis(p.Limits.TotalMillis))
	for _, c := range p.Rows {
		j := job{Frozen: frozen, Args: p.childArgs(c), Case: c, Limits: p.Limits}
		j.Limits.ChildMillis = min(p.Limits.ChildMillis, time.Until(deadline).Milliseconds())
		row := unstarted(c, p.Limits, failOutOfTime)
		if j.Limits.ChildMillis > 0 {
			var err error
			if row, err = j.delegate(ctx); err != nil {
				row = unstarted(c, p.Limits, failController)
			}
		}
		if row.Failure != "" {
			result.FailedRows++
		}
		result.Totals.add(row.Counts)
		result.Rows = append(result.Rows, row)
		rowDone()
	}
	return result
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

var stdioArgs = []string{"stdio"}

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
	report, err := controller.Output()
	if err != nil {
		return row, err
	}
	err = json.Unmarshal(report, &row)
	return row, err
}
