// Pleat keeps an LLM agent's conversation inside its context window.
// Run "pleat --help" for the commands.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// cli lists the commands, in the order of the help.
type cli struct {
	Wrap  wrapCmd  `cmd:"" group:"Serve an agent" help:"Run your agent behind pleat, with its own login and settings."`
	Proxy proxyCmd `cmd:"" group:"Serve an agent" help:"Fold an agent's requests on their way to its provider."`
	Run   runCmd   `cmd:"" group:"Serve an agent" help:"Start a proxy, and an agent that points at it."`
	Stdio stdioCmd `cmd:"" group:"Serve an agent" help:"Serve the engine to any language, one JSON line in and one out."`

	Fold   foldCmd   `cmd:"" group:"Fold a file" help:"Store a conversation and print its view."`
	Replay replayCmd `cmd:"" group:"Fold a file" help:"Play a conversation step by step and report."`

	Search  searchCmd  `cmd:"" group:"Get something back" help:"Find stored messages."`
	Expand  expandCmd  `cmd:"" group:"Get something back" help:"Show what is behind a handle."`
	MCP     mcpCmd     `cmd:"" group:"Get something back" help:"Serve search and expand to an agent over MCP."`
	Inspect inspectCmd `cmd:"" group:"Get something back" help:"See in a browser what the model saw."`

	List   listCmd   `cmd:"" group:"Look after the store" help:"List the stored conversations."`
	Stats  statsCmd  `cmd:"" group:"Look after the store" help:"Sum up what pleat sent, and what that cost."`
	Forget forgetCmd `cmd:"" group:"Look after the store" help:"Remove conversations from the store for good."`
	Export exportCmd `cmd:"" group:"Look after the store" help:"Print a conversation, or an archive of the store."`
	Import importCmd `cmd:"" group:"Look after the store" help:"Add an exported archive, or an agent's log, to the store."`

	Sim   simCmd   `cmd:"" group:"Test and measure" help:"Test pleat, or any agent, against a strict fake provider."`
	Check checkCmd `cmd:"" group:"Test and measure" help:"Audit an agent's captured requests."`
	Bench benchCmd `cmd:"" group:"Test and measure" help:"Measure pleat."`

	Rank       rankCmd       `cmd:"" group:"Other" help:"Say which of a few candidates to inspect first."`
	Completion completionCmd `cmd:"" group:"Other" help:"Print the script that completes pleat's commands in a shell."`
	Version    versionCmd    `cmd:"" group:"Other" help:"Print the version, and those of the stored formats."`

	Config string `type:"path" placeholder:"FILE" help:"A TOML file of flags. The default is pleat/config.toml in your config folder."`
	// PLEAT_VERSION is how a container file chooses its download.
	ShowVersion versionFlag `name:"version" env:"-" help:"Print the version."`
}

func (*cli) Help() string {
	return `Each flag has a variable, such as PLEAT_BUDGET for --budget, and a key in the
config file, such as budget = 64000. A flag outranks its variable, and that the file.

Examples:

  pleat wrap claude
  pleat proxy --upstream https://api.anthropic.com
  pleat fold session.jsonl --budget 16000`
}

// A console is the process's standard streams.
type console struct {
	in       io.Reader
	out, err io.Writer
}

func main() {
	// Shells and container files often set a variable to nothing to mean unset.
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PLEAT_") && value == "" {
			_ = os.Unsetenv(name) // the name is valid, since it was set
		}
	}
	os.Exit(run(context.Background(), os.Args[1:], &console{os.Stdin, os.Stdout, os.Stderr}))
}

func newParser(ctx context.Context, con *console) *kong.Kong {
	return kong.Must(&cli{},
		kong.Name("pleat"),
		kong.Description("Keep an LLM agent's conversation inside its context window."),
		kong.DefaultEnvars("PLEAT"),
		kong.KindMapper(reflect.Int, kong.MapperFunc(decodeInt)),
		kong.Writers(con.out, con.err),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(con),
	)
}

func run(ctx context.Context, args []string, con *console) int {
	parser := newParser(ctx, con)
	switch {
	case len(args) == 0:
		parser.Stdout, parser.Exit = con.err, func(int) {}
		_, _ = parser.Parse([]string{"--help"}) // its error is the missing command
		return exitUsage
	case args[0] == completeWord:
		for _, word := range completions(parser.Model.Node, args[1:]) {
			fmt.Fprintln(con.out, word)
		}
		return 0
	case args[0] == "help":
		args = append(args[1:], "--help")
	}
	command, err := parser.Parse(args)
	if err != nil {
		return report(con.err, usageError{err})
	}
	return report(con.err, command.Run())
}

// decodeInt replaces the parser's, which reads 010 as 8 and words its errors for programmers.
func decodeInt(c *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := c.Scan.PopValueInto("number", &text); err != nil {
		return err
	}
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		return fmt.Errorf("%.40q is not a whole number that pleat can use: write digits alone, with no unit or separator", text)
	}
	target.SetInt(int64(n))
	return nil
}
