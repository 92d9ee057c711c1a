package compare

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/pleat/pleat/internal/lab/report"
	"github.com/pleat/pleat/internal/replay"
)

// A Report is the outcome of a comparison.
type Report struct {
	Config Config `json:"config"`
	// Rows are ordered by budget, then policy.
	Rows []Row `json:"rows"`
}

// A Row is one policy at one budget.
type Row struct {
	Budget int      `json:"budget"`
	Policy Policy   `json:"policy"`
	Total  Figures  `json:"total"`
	Each   []Result `json:"each"`
}

// A Result is one conversation's part of a row.
type Result struct {
	Name    string `json:"name"`
	Figures `json:",inline"`
}

// Figures measure the views of one conversation or of several. A failed view is
// measured as if the provider had taken it, so that failing does not look cheap.
type Figures struct {
	Steps int `json:"steps"`
	// OverBudget counts the steps whose history was over the budget, and Failed those whose view was.
	OverBudget int `json:"steps_over_budget"`
	Failed     int `json:"failed_views"`
	// Overflows counts the requests that the provider refused. They are not billed.
	Overflows int `json:"overflows"`
	// Stalls counts the steps that waited for the summarizer.
	Stalls       int     `json:"stalls"`
	StallSeconds float64 `json:"stall_seconds"`

	// These are as in [replay.Figures].
	Refolds       int     `json:"refolds"`
	HistoryTokens int     `json:"history_tokens"`
	CacheWritten  int     `json:"cache_written"`
	Amplification float64 `json:"amplification"`
	Fill          float64 `json:"fill"`

	// NamesNeeded counts the names in each reply's calls that its history held, and NamesMissed those that its view did not.
	NamesNeeded int `json:"names_needed"`
	NamesMissed int `json:"names_missed"`

	SummaryCalls  int `json:"summary_calls"`
	SummaryInput  int `json:"summary_input_tokens"`
	SummaryOutput int `json:"summary_output_tokens"`

	// Cost is that of the views and the summaries. The agent's own output is the same under every policy, and left out.
	SummaryCost float64 `json:"summary_cost"`
	Cost        float64 `json:"cost"`
}

func (f *Figures) take(m replay.Figures) {
	f.Steps, f.OverBudget, f.HistoryTokens, f.CacheWritten = m.Steps, m.OverBudget, m.HistoryTokens, m.CacheWritten
	f.Refolds = m.Refolds
	f.Amplification, f.Fill, f.Cost = m.Amplification, m.Fill, m.Cost+f.SummaryCost
}

func total(results []Result) (t Figures) {
	for _, r := range results {
		t.Steps += r.Steps
		t.Refolds += r.Refolds
		t.OverBudget += r.OverBudget
		t.Failed += r.Failed
		t.Overflows += r.Overflows
		t.Stalls += r.Stalls
		t.StallSeconds += r.StallSeconds
		t.HistoryTokens += r.HistoryTokens
		t.CacheWritten += r.CacheWritten
		t.Fill += r.Fill * float64(r.OverBudget)
		t.NamesNeeded += r.NamesNeeded
		t.NamesMissed += r.NamesMissed
		t.SummaryCalls += r.SummaryCalls
		t.SummaryInput += r.SummaryInput
		t.SummaryOutput += r.SummaryOutput
		t.SummaryCost += r.SummaryCost
		t.Cost += r.Cost
	}
	t.Amplification = float64(t.CacheWritten) / float64(max(t.HistoryTokens, 1))
	t.Fill /= float64(max(t.OverBudget, 1))
	return t
}

// Markdown returns a table for each budget. With each, one for every conversation follows it.
func (r *Report) Markdown(each bool) string {
	var tables []string
	for rows := range slices.Chunk(r.Rows, len(r.Config.Policies)) {
		tables = append(tables, table("", rows, func(row Row) Figures { return row.Total }))
		for i, result := range rows[0].Each {
			if each {
				tables = append(tables, table(fmt.Sprintf(", %q", result.Name), rows, func(row Row) Figures { return row.Each[i].Figures }))
			}
		}
	}
	return strings.Join(tables, "\n")
}

func table(of string, rows []Row, pick func(Row) Figures) string {
	p, first := message.NewPrinter(language.English), pick(rows[0])
	caption := p.Sprintf("Budget %d%s: %d steps, %d of them with a history over the budget; %d names needed.\n\n",
		rows[0].Budget, of, first.Steps, first.OverBudget, first.NamesNeeded)
	t := report.Table{{"Policy", "Failed views", "Overflows", "Stalls", "Amplification", "Fill", "Missed names", "Refolds", "Summarizer calls", "Summarizer tokens", "Cost"}}
	for _, row := range rows {
		f, stalls, fill := pick(row), "0", "-"
		if f.Stalls > 0 {
			stalls = p.Sprintf("%d (%.0f s)", f.Stalls, f.StallSeconds)
		}
		if f.OverBudget > 0 {
			fill = p.Sprintf("%.2f", f.Fill)
		}
		t.Add(string(row.Policy), p.Sprint(f.Failed), p.Sprint(f.Overflows), stalls, p.Sprintf("%.2f", f.Amplification), fill,
			p.Sprint(f.NamesMissed), p.Sprint(f.Refolds), p.Sprint(f.SummaryCalls), p.Sprint(f.SummaryInput+f.SummaryOutput), p.Sprintf("%.2f", f.Cost))
	}
	return caption + t.Padded()
}
