// Pleat keeps an LLM agent's conversation inside its context window.
// Run "pleat --help" for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// commands holds what each command's file registers.
var commands []kong.Option

type cli struct {
	// PLEAT_VERSION is how a container file chooses its download.
	ShowVersion versionFlag `name:"version" env:"-" help:"Print the version."`
}

// A console is the process's standard streams.
type console struct {
	in       io.Reader
	out, err io.Writer
}

// A usageError is wrong use that the flag parser cannot see.
type usageError struct{ error }

// An exitStatus ends the process with that status and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	// Shells and container files often set a variable to nothing to mean unset.
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PLEAT_") && value == "" {
			_ = os.Unsetenv(name) // the name is valid, since it was set
		}
	}
	os.Exit(run(context.Background(), os.Args[1:], &console{os.Stdin, os.Stdout, os.Stderr}))
}

func run(ctx context.Context, args []string, con *console) int {
	parser := kong.Must(&cli{}, append([]kong.Option{
		kong.Name("pleat"),
		kong.Description("Keep an LLM agent's conversation inside its context window."),
		kong.DefaultEnvars("PLEAT"),
		kong.Writers(con.out, con.err),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(con),
	}, commands...)...)
	command, err := parser.Parse(args)
	if err != nil {
		err = usageError{err}
	} else {
		err = command.Run()
	}
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintln(con.err, "pleat:", err)
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintln(con.err, `Add --help to see the arguments, the flags and an example.`)
		return exitUsage
	}
	return exitFailure
}
