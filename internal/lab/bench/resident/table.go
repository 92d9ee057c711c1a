package resident

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/report"
	"github.com/pleat/pleat/internal/rank"
)

// What pleat rank is held to.
const (
	maxFloorRatio    = 1.5
	maxChildRSSBytes = 25 << 20
)

// Markdown returns a table for each plan, and one that sets ranking against the floor.
func (r *Results) Markdown() string {
	var b strings.Builder
	binary := r.Plans[0].Binary
	fmt.Fprintf(&b, "%s, %d CPUs, %s, binary `%.12s`, plans `%.12s`.\n", r.System, r.CPUs, binary.Go, binary.SHA256, r.PlansSHA256)
	if !binary.IsRelease() {
		b.WriteString("\n**Not for publishing:** the binary was not built with `CGO_ENABLED=0` and `-trimpath`.\n")
	}
	for _, p := range r.Plans {
		p.writeTable(&b)
	}
	r.writeTargets(&b)
	return b.String()
}

func (p *PlanResult) writeTable(b *strings.Builder) {
	t := p.Totals
	fmt.Fprintf(b, "\n### %s\n\n%d of %d rows failed. Requests: %d planned, %d attempted, %d completed, %d failed, %d incomplete.\n",
		p.Child, p.FailedRows, len(p.Rows), t.Planned, t.Attempted, t.Completed, t.Failed, t.Incomplete)
	table := report.Table{{"Row", "Completed", "Spawn ms", "First ms", "p50 µs", "p95 µs", "Max µs", "Write p50 µs", "Check p50 µs",
		"Child CPU µs", "Child MiB", "Controller CPU µs", "Controller MiB", "Bytes sent", "Bytes received"}}
	const micro, milli, mebi = 1e3, 1e6, 1 << 20
	for _, row := range p.Rows {
		completed := fmt.Sprint(row.Counts.Completed)
		if row.Failure != "" {
			completed += " **" + row.Failure + "**"
		}
		table.Add(strings.TrimSpace(fmt.Sprint(row.Baseline, " ", row.Workload, " ", row.Repeat)), completed,
			figure(row.Spawn, milli), figure(row.FirstResponse, milli),
			figure(row.RoundTrip.P50, micro), figure(row.RoundTrip.P95, micro), figure(row.RoundTrip.Max, micro),
			figure(row.Write.P50, micro), figure(row.Validation.P50, micro),
			figure(row.Child.CPUPerRequest, micro), figure(row.Child.PeakRSS.Bytes, mebi),
			figure(row.Controller.CPUPerRequest, micro), figure(row.Controller.PeakRSS.Bytes, mebi),
			fmt.Sprint(row.BytesSent), fmt.Sprint(row.BytesReceived))
	}
	b.WriteString("\n" + table.Markdown())
}

func (r *Results) writeTargets(b *strings.Builder) {
	ranking, echo := r.plan(Rank), r.plan(Echo)
	if ranking == nil || echo == nil {
		return
	}
	fmt.Fprintf(b, "\n### rank against echo\n\nMedians of all timed requests. The target is a ratio of at most %g, in under %d MiB.\n",
		maxFloorRatio, maxChildRSSBytes>>20)
	table := report.Table{{"Case", "rank µs", "echo µs", "Ratio", "Child MiB", "Target"}}
	for _, row := range ranking.Rows {
		if row.Repeat != 1 {
			continue
		}
		name := fmt.Sprint(row.Baseline, " ", row.Workload)
		median, peak := ranking.pool(row.Baseline, row.Workload)
		floor, _ := echo.pool("", row.Workload)
		if median == 0 || floor == 0 {
			table.Add(name, absent, absent, absent, absent, "not measured")
			continue
		}
		ratio, verdict := float64(median)/float64(floor), "met"
		if ratio > maxFloorRatio || peak >= maxChildRSSBytes {
			verdict = "**missed**"
		}
		table.Add(name, figure(median, 1e3), figure(floor, 1e3), fmt.Sprintf("%.2f", ratio), figure(peak, 1<<20), verdict)
	}
	b.WriteString("\n" + table.Markdown())
}

func (r *Results) plan(child string) *PlanResult {
	if i := slices.IndexFunc(r.Plans, func(p PlanResult) bool { return p.Child == child }); i >= 0 {
		return &r.Plans[i]
	}
	return nil
}

// pool takes the children of one case together. If any failed there are no figures.
func (p *PlanResult) pool(baseline rank.Baseline, workload string) (median, peakBytes int64) {
	var samples []int64
	for _, row := range p.Rows {
		if row.Baseline != baseline || row.Workload != workload {
			continue
		}
		if row.Failure != "" {
			return 0, 0
		}
		samples, peakBytes = append(samples, row.RoundTrips...), max(peakBytes, row.Child.PeakRSS.Bytes)
	}
	return spreadOf(samples).P50, peakBytes
}

const absent = "–"

func figure(value int64, unit float64) string {
	if value == 0 {
		return absent
	}
	return fmt.Sprintf("%.1f", float64(value)/unit)
}
