package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/proxy"
	"github.com/pleat/pleat/internal/store/stores"
)

const (
	anyLoopbackPort = "127.0.0.1:0"

	// runDrain is short because, once the agent has gone, nobody awaits an answer.
	runDrain = 2 * time.Second

	maxHeldLogBytes = 16 << 10
)

// A hosting is a proxy that lasts as long as one agent, for run and wrap.
type hosting struct {
	flags  *proxyFlags
	config proxy.Config
	// logFile, unless empty, gets the proxy's log. Otherwise its warnings are held
	// until the agent ends, if holdLog is set, or it goes to standard error.
	logFile string
	holdLog bool
	prepare func(proxyURL string) (*launch.Plan, error)
}

// run starts the proxy and then the agent. It returns the agent's exit status, and what the proxy did.
func (h hosting) run(ctx context.Context, con *console) (status int, totals proxy.Totals, err error) {
	log, closeLog, err := h.openLog(con.err)
	if err != nil {
		return 0, totals, err
	}
	defer closeLog()
	h.config.Listen, h.config.Logger = anyLoopbackPort, h.flags.logger(log)
	server, err := h.flags.start(ctx, h.config)
	if err != nil {
		return 0, totals, err
	}
	status, err = h.runAgent(ctx, con, server)

	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), runDrain)
	defer cancel()
	if err := server.stop(draining); err != nil {
		fmt.Fprintln(log, "pleat: stop the proxy:", err) // the status stays the agent's
	}
	return status, server.Totals(), err
}

func (h hosting) runAgent(ctx context.Context, con *console, server *runningProxy) (status int, err error) {
	plan, err := h.prepare(server.URL())
	if err != nil {
		return 0, err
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
	status, err = plan.Run(running, con.in, con.out, con.err)
	return status, errors.Join(err, context.Cause(running))
}

func (h hosting) openLog(stderr io.Writer) (log io.Writer, closeLog func(), err error) {
	switch {
	case h.logFile != "":
		file, err := os.OpenFile(h.logFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return nil, nil, fmt.Errorf("--log: %w; name a file that you can write", err)
		}
		return file, func() { _ = file.Close() }, nil
	case h.holdLog:
		h.flags.LogLevel = max(h.flags.LogLevel, slog.LevelWarn)
		held := new(heldLog)
		return held, func() { held.show(stderr) }, nil
	}
	return stderr, func() {}, nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// agentCommand drops the "--" that may come before an agent's command.
func agentCommand(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}

// agentEnviron returns the environment to give an agent, and the variables to add
// where it lacks them, so that a pleat which the agent starts uses this store.
// A password reaches the agent only in a variable that already held it.
func (f *storeFlags) agentEnviron() (environ []string, defaults map[string]string, err error) {
	location, err := stores.Locate(f.Store)
	if err != nil {
		return nil, nil, err
	}
	defaults = map[string]string{"PLEAT_STORE": location}
	if f.Tenant != "" {
		defaults["PLEAT_TENANT"] = f.Tenant
	}
	environ = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		isSameURL := value == f.Store && strings.Contains(value, "://")
		return name == "PLEAT_TENANT" || name == "PLEAT_STORE" && !isSameURL
	})
	return environ, defaults, nil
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
