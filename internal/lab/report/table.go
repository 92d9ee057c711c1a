package report

import (
	"slices"
	"strings"
	"text/tabwriter"
)

// A Table is rows of cells, of which the first names the columns.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

// Markdown returns the table for a page, with its figures set to the right.
func (t Table) Markdown() string {
	return t[:1].lines(" ") + "|---|" + strings.Repeat("--:|", len(t[0])-1) + "\n" + t[1:].lines(" ")
}

// Padded returns it as Markdown whose columns line up in a terminal.
func (t Table) Padded() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 1, ' ', 0)
	ruled := slices.Concat(t[:1], Table{slices.Repeat([]string{"---"}, len(t[0]))}, t[1:])
	_, _ = w.Write([]byte(ruled.lines("\t"))) // a Builder cannot fail
	_ = w.Flush()
	return b.String()
}

func (t Table) lines(cellEnd string) string {
	var b strings.Builder
	for _, cells := range t {
		b.WriteString("| " + strings.Join(cells, cellEnd+"| ") + cellEnd + "|\n")
	}
	return b.String()
}
