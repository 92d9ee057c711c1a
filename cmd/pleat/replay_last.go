package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/language"
	localized "golang.org/x/text/message"

	"github.com/pleat/pleat/internal/agentlog"
	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/replay"
)

const (
	// trialBudget is for a first look: a working session outgrows it, and its views are still rich.
	trialBudget = 64_000
	// minTrialBudget is the least that is worth suggesting for a short session.
	minTrialBudget = 4_000
)

// readLast reads the newest session of the working directory.
func readLast(ctx context.Context, con *console) (*conversation, error) {
	folder, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	log, err := agentlog.Last(ctx, folder)
	if errors.Is(err, agentlog.ErrNoSession) {
		return nil, fmt.Errorf("%w. Run this in the folder where you start your agent, or name a log: pleat replay FILE --budget %d", err, trialBudget)
	} else if err != nil {
		return nil, err
	}
	return fromLog(log.Path, log, con), nil
}

// explain tells a replay to someone who has not met pleat's terms.
func explain(w io.Writer, c *conversation, r *replay.Report) {
	printer := localized.NewPrinter(language.English)
	say := func(format string, args ...any) { fmt.Fprintln(w, printer.Sprintf(format, args...)) }
	log := c.log

	say("%s", describeLog(log))
	say("  %q", catalog.OpeningOf(c.Messages))
	say("  %s\n", log.Path)
	say("It grew to %d tokens over %s, apart from the agent's own prompt and tools.", r.HistoryTokens, plural(r.Steps, "request", "requests"))
	if log.Compactions > 0 {
		say("%s compacted it %s; this replay uses the original messages.", log.Agent.Name, times(log.Compactions))
	}
	if r.OverBudget == 0 {
		say("That fits a budget of %d tokens, so pleat would have passed every request on unchanged.", r.Budget)
		if smaller := r.HistoryTokens / 3 / 1000 * 1000; smaller >= minTrialBudget {
			say("\nTo see it fold:  pleat replay --last --budget %s", fmt.Sprint(smaller))
		}
		say("\nTo work behind pleat:  pleat wrap %s", log.Agent.Command)
		return
	}
	say("\nBehind pleat, with a budget of %d tokens (--budget sets another):", r.Budget)
	say("  The largest request would have had %d tokens.", r.PeakTokens)
	if r.Refolds > 0 {
		say("  Older messages would have been folded into short notes %s.", times(r.Refolds))
	} else {
		say("  The largest messages would have been shortened.")
	}
	say("  Nothing is lost: the model can search all that was said, and read it again.")
	say("  Input would have cost about $%.2f, against $%.2f for the whole history in each request, if that fitted", r.Cost, r.CostUnfolded)
	say("  (at $%v a million tokens, and with a prompt cache that never expires).", r.Prices.Input)
	say("\nNext:")
	say("  pleat inspect %s", r.Handle)
	say("      shows in a browser what the model would have read")
	say("  pleat search WORDS")
	say("      searches the session, which is now in pleat's store, until you \"pleat forget\" it")
	say("  pleat wrap --budget %s %s", fmt.Sprint(r.Budget), log.Agent.Command)
	say("      runs your agent behind pleat")
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprint(n, " times")
}

// describeLog says whose session it is, in text that is safe to print.
func describeLog(log *agentlog.Log) string {
	text := log.Agent.Name + " session"
	if !log.Time.IsZero() {
		text += " of " + log.Time.Local().Format(minuteLayout)
	}
	if log.Model != "" {
		text += ", with " + catalog.Shorten(log.Model)
	}
	return text
}

const minuteLayout = "2006-01-02 15:04"
