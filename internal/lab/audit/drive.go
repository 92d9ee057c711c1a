package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/invariant"
)

// The defaults of Options.
const (
	DefaultWindowTokens = 64_000
	DefaultWindows      = 3
	DefaultTimeout      = 10 * time.Minute
)

// A Session is what an agent is told.
type Session struct {
	// URL is the provider's, without /v1.
	URL    string
	Task   string
	Window int
}

// An Agent works on a session's task until it is done or ctx ends. Its error
// is for failing to start; how it ended goes in the exit status.
type Agent func(ctx context.Context, s Session) (exitStatus int, err error)

// Options says how to drive an agent. Zero values select the defaults.
type Options struct {
	Limits
	// Windows is how many windows of tool output the task takes.
	Windows float64
	Timeout time.Duration
	// Listen is the provider's address. The default is a free port on loopback.
	Listen string
	// Dir is where the files to read are put for the length of the run: a place
	// that the agent may read. The default is the working directory.
	Dir string
	// Resume, if set, is run once when the agent ends with work left.
	Resume Agent
	// Capture, if set, receives the agent's requests in the form that Check reads.
	Capture io.Writer
}

// Drive serves a provider whose model has the agent read several windows of
// text with its own shell or read tool, and audits what the agent sends.
func Drive(ctx context.Context, subject string, agent Agent, o Options) (*Report, error) {
	o.Window, o.Timeout = cmp.Or(o.Window, DefaultWindowTokens), cmp.Or(o.Timeout, DefaultTimeout)
	parent, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "pleat-audit-")
	if err != nil {
		return nil, fmt.Errorf("%w; run the audit from a folder that you can write to", err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // The report matters more than a leftover folder.
	parts, err := writeParts(dir, o.Window, cmp.Or(o.Windows, DefaultWindows))
	if err != nil {
		return nil, err
	}

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(o.Timeout, func() { stop(fmt.Errorf("still running after %v", o.Timeout)) }).Stop()
	m := &model{parts: parts, stop: stop, audit: newAuditor(subject, o.Limits), run: Run{Parts: parts.count}}
	cfg := provider(o.Window)
	cfg.Model, cfg.Observe = m.reply, m.observe
	server, err := Serve(o.Listen, fake.New(cfg), o.Capture)
	if err != nil {
		return nil, err
	}
	defer server.Close() //nolint:errcheck // Nothing is left to answer.

	session := Session{URL: server.URL, Task: Task, Window: o.Window}
	exitStatus, err := agent(running, session)
	if before, finished := m.progress(); err == nil && !finished && o.Resume != nil && running.Err() == nil {
		_, err = o.Resume(running, session)
		if after, finished := m.progress(); after == before && !finished {
			stop(errors.New("resuming brought no new part"))
		}
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	return m.conclude(session, exitStatus, context.Cause(running))
}

// commandNotFound is the status that a POSIX shell ends with for that.
const commandNotFound = 127

// conclude ends the audit. stuck is why the agent was given up on, if it was.
func (m *model) conclude(s Session, exitStatus int, stuck error) (*Report, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	a, run := m.audit, m.run
	run.ExitStatus, run.Notes, run.Refolds = exitStatus, m.notebook.asked, m.notebook.refolds
	if m.overflow != "" {
		run.Overflows = append(run.Overflows, m.overflow)
	}
	switch {
	case a.report.Requests == 0 && exitStatus == commandNotFound:
		return nil, errors.New("the shell did not find the agent's command (status 127); check its name and PATH, and add --verbose to see the shell's message")
	case a.report.Requests == 0:
		return nil, fmt.Errorf("the agent ended with status %d and sent no request to %s; "+
			"point it at $PLEAT_SIM_URL, and add --verbose to see its output", exitStatus, s.URL)
	case m.thread.steps == 0 && len(a.report.Failed()) == 0:
		var names []string
		for _, tool := range m.offered {
			names = append(names, tool.Name)
		}
		return nil, fmt.Errorf("the agent offers no shell or read tool (its tools: %s); enable one, or capture its requests for pleat check",
			cmp.Or(strings.Join(names, ", "), "none"))
	case stuck != nil:
		a.flag(invariant.MakesProgress, Fail, 0, "%v", stuck)
	}
	if !m.finished {
		a.flag(WorkFinished, Fail, 0, "ended with status %d after %d of %d parts", exitStatus, run.PartsRead, run.Parts)
	} else if exitStatus != 0 {
		a.report.Result(WorkFinished).Detail = fmt.Sprintf("though the agent ended with status %d", exitStatus)
	}
	report := *a.finish()
	report.Run, report.Results = &run, slices.Clone(report.Results) // A late request must not change it.
	if m.recalled != nil {
		report.Results = append(report.Results, *m.recalled)
	}
	if m.sequel != nil {
		report.Results = append(report.Results, m.sequel.result(run.LaterTurns))
	}
	report.Results = append(report.Results, m.notebook.results()...)
	return &report, nil
}

// A Server is a provider that is listening.
type Server struct {
	*http.Server
	URL string
}

// Serve starts serving p at address, or on a free loopback port if that is
// empty. If capture is not nil, requests are written to it.
func Serve(address string, p http.Handler, capture io.Writer) (*Server, error) {
	listener, err := net.Listen("tcp", cmp.Or(address, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	if capture != nil {
		p = Record(capture, p)
	}
	s := &Server{&http.Server{Handler: p, ReadHeaderTimeout: time.Minute}, "http://" + listener.Addr().String()}
	go s.Serve(listener) //nolint:errcheck // It ends when the server is closed.
	return s, nil
}
