package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/stats"
	"github.com/pleat/pleat/internal/store"
)

// shownConversations keeps the report on one screen.
const shownConversations = 10

type statsCmd struct {
	JSON bool `help:"Print all the figures, of every conversation, as one JSON object."`
	filterFlags
	storeFlags
	priceFlags
	OutputPrice float64 `group:"Prices" default:"5" help:"What a token of a summary costs, as a multiple of the input price."`
}

func (*statsCmd) Help() string {
	return `It sums up the requests that went upstream, by day, project and conversation.
Replays, imports and forgotten conversations are in no figure.

Examples:
  pleat stats --since 7d
  pleat stats --project . --price 5 --json`
}

func (c *statsCmd) Run(ctx context.Context, con *console) error {
	prices, err := c.prices(c.OutputPrice)
	if err != nil {
		return err
	}
	return c.withExisting(ctx, func(s store.Store) error {
		report, err := stats.Gather(ctx, s, c.filter(), stats.Prices{Prices: prices, Output: c.OutputPrice}, time.Local)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return json.MarshalEncode(jsontext.NewEncoder(con.out, jsontext.AllowInvalidUTF8(true)), report)
		case len(report.Days) > 0:
			return printStats(con.out, report)
		case c.chooses():
			fmt.Fprintln(con.err, "No request matches --since and --project.")
		default:
			fmt.Fprintln(con.err, `No request has gone through pleat with this store and tenant. "pleat wrap" runs an agent behind it.`)
		}
		return nil
	})
}

func printStats(out io.Writer, r *stats.Report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	heading := func(name, last string) {
		fmt.Fprintf(table, "%s\tREQUESTS\tSENT\tCACHED\tUNFOLDED\tREFOLDS\tRECALLS\tSUMMARIES\tCOST\tUNFOLDED COST%s\n", name, last)
	}
	row := func(name string, f *stats.Figures, last string) {
		sent, cached := f.Replies.Input+f.Recall.Input, f.Replies.CacheRead+f.Recall.CacheRead
		fmt.Fprintf(table, "%s\t%d\t%s\t%d%%\t%s\t%d\t%d\t%s\t$%.2f\t$%.2f%s\n", name, f.Replies.Calls, roughly(sent), 100*cached/max(sent, 1),
			roughly(f.UnfoldedInput), f.Refolds, f.Recalls, roughly(f.Summaries.Input+f.Summaries.Output), f.Cost, f.CostUnfolded, last)
	}
	heading("DAY", "")
	for _, d := range r.Days {
		row(d.Day, &d.Figures, "")
	}
	row("total", &r.Total, "")
	heading("\nPROJECT", "")
	for _, p := range r.Projects {
		row(cmp.Or(shortFolder(p.Project), "unknown"), &p.Figures, "")
	}
	heading("\nCONVERSATION", "\tOPENING")
	conversations := slices.DeleteFunc(slices.Clone(r.Conversations), func(c *stats.Conversation) bool { return c.Side })
	conversations = conversations[:min(len(conversations), shownConversations)]
	for _, c := range conversations {
		row(cmp.Or(catalog.Shorten(c.Name), c.Handle.String()), &c.Figures, "\t"+c.Opening)
	}
	if more := len(r.Conversations) - len(conversations); more > 0 {
		fmt.Fprintf(table, "and %d more, side requests included, which --json has\n", more)
	}

	fmt.Fprintf(table, "\nSent, unfolded and summaries are tokens. Unfolded is the whole history in each request, as if it fitted.\n"+
		"Costs are of input and summaries, at $%v a million input tokens for every model (--price).\n", r.Prices.Input)
	if n := r.Total.Estimated; n > 0 {
		fmt.Fprintf(table, "No usage was reported for %s, so pleat's own count stands in.\n", plural(n, "request", "requests"))
	}
	return table.Flush()
}

// roughly writes a count of tokens in a few characters.
func roughly(tokens int) string {
	switch {
	case tokens < 10_000:
		return fmt.Sprint(tokens)
	case tokens < 1_000_000:
		return fmt.Sprintf("%dk", tokens/1000)
	}
	return fmt.Sprintf("%.1fM", float64(tokens)/1e6)
}
