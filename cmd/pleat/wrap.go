package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/proxy"
	"github.com/pleat/pleat/internal/summarize"
	"github.com/pleat/pleat/internal/wrap"
)

type wrapCmd struct {
	Agent []string `arg:"" optional:"" passthrough:"partial" help:"claude, codex, opencode, pi, gemini or any other agent, by name or path, and its arguments. Put pleat's flags before it."`

	// It has no variable: one that was set for a proxy would send this agent's key to another provider.
	Upstream string `group:"Agent" env:"-" placeholder:"URL" help:"Use this in place of the provider that the agent starts with. The default is that provider."`
	Log      string `group:"Agent" placeholder:"FILE" help:"Append the proxy's log to this file. The default is to show its warnings once the agent ends."`
	DryRun   bool   `group:"Agent" help:"Print what would be set and where requests would go, and start no session."`

	proxyFlags
}

func (*wrapCmd) Help() string {
	return `The agent keeps its login, models, sessions and settings. For this run only, it
is pointed at a proxy and its own compaction is off. The conversation's own model
writes summaries, except on a subscription; --summarizer-model none turns them
off. All that follows the agent's name is the agent's. docs/agents.md has the details.

Examples:

  pleat wrap claude
  pleat wrap --budget 150000 codex resume --last`
}

func (c *wrapCmd) Run(ctx context.Context, con *console) error {
	folder, err := os.Getwd()
	if err != nil {
		return err
	}
	session, err := c.session(folder)
	if err != nil {
		return err
	}
	prepare := func(proxyURL string) (*launch.Plan, error) {
		defer tell(con.err, session)
		return session.Prepare(ctx, proxyURL)
	}
	if c.DryRun {
		plan, err := prepare("http://" + anyLoopbackPort)
		if err == nil {
			_, err = fmt.Fprint(con.out, plan.String(), session.String())
		}
		return err
	}

	c.chooseSummarizer(session)
	config := proxy.Config{Launcher: session, Project: folder}
	config.Relay.Known = session.Known
	status, totals, err := hosting{&c.proxyFlags, config, c.Log, true, prepare}.run(ctx, con)
	if err != nil {
		return err
	}
	tell(con.err, session)
	if totals.Requests == 0 {
		tellSilence(con.err, session.Silence())
	} else {
		fmt.Fprintln(con.err, "pleat:", describeRun(totals))
	}
	return exitStatus(status)
}

func (c *wrapCmd) session(folder string) (*wrap.Session, error) {
	config := wrap.Config{Command: agentCommand(c.Agent), Folder: folder}
	if len(config.Command) == 0 {
		return nil, usageError{errors.New("name the agent to wrap, as in pleat wrap claude")}
	}
	var err error
	if c.Upstream != "" {
		if config.Upstream, err = api.ParseBase(c.Upstream); err != nil {
			return nil, usageError{fmt.Errorf("--upstream %w", err)}
		}
	}
	if config.Environ, config.Defaults, err = c.agentEnviron(); err != nil {
		return nil, err
	}
	return wrap.New(config)
}

// chooseSummarizer makes the conversation's own model the default.
func (c *wrapCmd) chooseSummarizer(session *wrap.Session) {
	if c.SummarizerModel != "" {
		return
	}
	c.SummarizerModel = summarize.SameModel
	if c.SummarizerURL == "" {
		c.maySummarize = func(caller summarize.Caller) bool { return session.MaySummarize(caller.URL, caller.Header) }
	}
}

// onlyIf returns a source of summarizers that has none for the callers that allowed refuses.
func onlyIf(allowed func(summarize.Caller) bool, summarizerFor func(summarize.Caller) produce.Summarizer) func(summarize.Caller) produce.Summarizer {
	return func(caller summarize.Caller) produce.Summarizer {
		if allowed != nil && !allowed(caller) {
			return nil
		}
		return summarizerFor(caller)
	}
}

func tell(w io.Writer, session *wrap.Session) {
	for _, note := range session.Notes() {
		fmt.Fprintf(w, "pleat: %s.\n", note)
	}
}

func tellSilence(w io.Writer, cause string) {
	fmt.Fprintf(w, "pleat: no request reached pleat: %s.\n", cause)
}

func describeRun(t proxy.Totals) string {
	printer := message.NewPrinter(language.English)
	count := func(n int, noun string) string {
		if n == 1 {
			return "1 " + noun
		}
		return printer.Sprintf("%d %ss", n, noun)
	}
	if t.Views == 0 {
		return count(t.Requests, "request") + " reached pleat, and none had a conversation that it could fold."
	}
	counts := []string{count(t.Views, "request"), count(t.Refolds, "refold"), count(t.Recalls, "recall")}
	if t.SummaryCalls > 0 {
		counts = append(counts, count(t.SummaryCalls, "summary call"))
	}
	return printer.Sprintf("%s; %d tokens sent for %d of unfolded history (%d%%).", strings.Join(counts, ", "),
		t.ViewTokens, t.HistoryTokens, (100*t.ViewTokens+t.HistoryTokens/2)/max(t.HistoryTokens, 1))
}
