package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/proxy"
)

const (
	anyLoopbackPort = "127.0.0.1:0"

	// runDrain is short because, once the agent has gone, nobody awaits an answer.
	runDrain = 2 * time.Second

	maxHeldLogBytes = 16 << 10
)

type runCmd struct {
	Agent []string `arg:"" passthrough:"partial" help:"The agent's command and its arguments."`

	Env       []string `group:"Agent" sep:"none" placeholder:"NAME" help:"Also forward these variables: NAME, PREFIX* or a list of them; or set one with NAME=VALUE. Repeatable."`
	Workspace string   `group:"Agent" placeholder:"DIR" help:"Where the agent runs (default: here)."`
	SystemMD  string   `group:"Agent" name:"system-md" env:"PLEAT_SYSTEM_MD,SYSTEM_MD" placeholder:"FILE" help:"A system prompt, passed as SYSTEM_MD and copied into the workspace if it is outside."`
	Profile   string   `group:"Agent" placeholder:"DIR" help:"A folder of settings, passed as PLEAT_PROFILE and copied likewise."`
	Log       string   `group:"Agent" placeholder:"FILE" help:"Append the proxy's log to this file. On a terminal the default is to show its warnings once the agent ends."`
	DryRun    bool     `group:"Agent" help:"Print what would be set, copied and allowed, and start nothing."`

	Sandbox    bool     `group:"Sandbox" help:"Confine the agent's files to the workspace and what it needs to run (Linux)."`
	SandboxVar string   `group:"Sandbox" placeholder:"NAME" help:"The variable that is set to the workspace (default: PLEAT_FS_SANDBOX)."`
	AllowRead  []string `group:"Sandbox" sep:"none" placeholder:"PATH" help:"Also let it read and execute this. Repeatable."`
	AllowWrite []string `group:"Sandbox" sep:"none" placeholder:"PATH" help:"Also let it change this. Repeatable."`

	proxyFlags
}

func (*runCmd) Help() string {
	return `The agent gets ANTHROPIC_BASE_URL and OPENAI_BASE_URL, an allowlist of the
environment and pleat's signals, and its exit status becomes pleat's.
docs/run.md has the details.

Example:

  pleat run --upstream https://api.anthropic.com --budget 100000 -- my-agent`
}

func (c *runCmd) Run(ctx context.Context, con *console) (err error) {
	// A launch that cannot work is refused before a store is made.
	plan, err := c.prepare("http://" + anyLoopbackPort)
	if err != nil {
		return err
	}
	if c.DryRun {
		_, err := fmt.Fprint(con.out, plan)
		return err
	}
	log, closeLog, err := c.openLog(con.err)
	if err != nil {
		return err
	}
	defer closeLog()
	server, err := c.start(ctx, proxy.Config{Listen: anyLoopbackPort, Logger: c.logger(log)})
	if err != nil {
		return err
	}
	defer func() {
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), runDrain)
		defer cancel()
		if err := server.stop(draining); err != nil {
			fmt.Fprintln(log, "pleat: stop the proxy:", err) // the status stays the agent's
		}
	}()
	if plan, err = c.prepare(server.URL()); err != nil {
		return err
	}

	// Signals are the agent's to act on. Only the proxy's failure stops it.
	running, stopAgent := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopAgent(nil)
	go func() {
		select {
		case err := <-server.Failed():
			stopAgent(fmt.Errorf("the proxy failed, so the agent was stopped: %w", err))
		case <-running.Done():
		}
	}()
	status, err := plan.Run(running, con.in, con.out, con.err)
	if err := errors.Join(err, context.Cause(running)); err != nil {
		return err
	}
	return exitStatus(status)
}

func (c *runCmd) prepare(proxyURL string) (*launch.Plan, error) {
	config := launch.Config{
		Command: c.Agent, ProxyURL: proxyURL, Workspace: c.Workspace, RunID: strings.ToLower(rand.Text()[:8]),
		Environ: os.Environ(), SystemMD: c.SystemMD, Profile: c.Profile,
		Sandbox: c.Sandbox, SandboxVar: c.SandboxVar, AllowRead: c.AllowRead, AllowWrite: c.AllowWrite,
	}
	if len(c.Agent) > 0 && c.Agent[0] == "--" {
		config.Command = c.Agent[1:]
	}
	for _, entry := range c.Env {
		if strings.Contains(entry, "=") {
			config.Env = append(config.Env, entry)
		} else {
			config.Env = append(config.Env, strings.Fields(strings.ReplaceAll(entry, ",", " "))...)
		}
	}
	if c.Sandbox {
		if err := launch.CheckSandbox(); err != nil {
			return nil, err
		}
	}
	return launch.Prepare(config)
}

// openLog keeps the proxy's log off a terminal, which the agent may be drawing on.
func (c *runCmd) openLog(stderr io.Writer) (log io.Writer, closeLog func(), err error) {
	switch screen, isFile := stderr.(*os.File); {
	case c.Log != "":
		file, err := os.OpenFile(c.Log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return nil, nil, fmt.Errorf("--log: %w; name a file that you can write", err)
		}
		return file, func() { _ = file.Close() }, nil
	case isFile && term.IsTerminal(int(screen.Fd())):
		c.LogLevel = max(c.LogLevel, slog.LevelWarn)
		held := new(heldLog)
		return held, func() { held.show(stderr) }, nil
	}
	return stderr, func() {}, nil
}

// A heldLog keeps the newest lines of a log.
type heldLog struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

func (h *heldLog) Write(line []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.lines.Len() > maxHeldLogBytes {
		_, _ = h.lines.ReadBytes('\n') // fails only by emptying the buffer
	}
	return h.lines.Write(line)
}

func (h *heldLog) show(w io.Writer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lines.Len() > 0 {
		fmt.Fprintf(w, "pleat: the proxy's latest warnings (--log FILE keeps its whole log):\n%s", &h.lines)
	}
}
