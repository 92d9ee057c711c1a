// Package wrap puts an agent behind a proxy for one run. An adapter for each
// agent finds the upstream that it would have used, points it at the proxy and
// keeps it from compacting, and edits none of the user's files.
package wrap

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/model"
)

// An adapter fills in the overlay that puts one agent behind the proxy. Its
// error says why that cannot be done, and what would help.
type adapter func(ctx context.Context, s *Session, o *launch.Overlay) error

// adapters are chosen by the program's name. Any other agent gets adaptOther.
var adapters = map[string]adapter{
	"claude":   adaptClaude,
	"codex":    adaptCodex,
	"gemini":   adaptGemini,
	"opencode": adaptOpencode,
	"pi":       adaptPi,
}

// Config describes a run.
type Config struct {
	Command  []string          // the agent and its arguments
	Environ  []string          // as os.Environ gives it
	Defaults map[string]string // variables to set where Environ lacks them
	Folder   string            // the working directory, as an absolute path
	// Upstream, unless nil, replaces that of the provider which the agent starts with.
	Upstream *url.URL
}

// A Session is one run of an agent. It is its proxy's Launcher.
type Session struct {
	config  Config
	name    string
	program string

	// These are set by Prepare, before the agent starts.
	proxyURL string
	known    func(host, model string) model.Known // what the agent believes of a model
	control  http.Handler                         // answers the agent's extension, if it has one
	obstacle error                                // why the agent runs without pleat, if it does

	mu        sync.Mutex
	upstreams []upstream
	notes     []string
	told      int // how many notes have been handed out
}

// New returns a session, if the agent is installed.
func New(c Config) (*Session, error) {
	program, err := launch.FindProgram(c.Command[0])
	if err != nil {
		return nil, err
	}
	name := strings.ToLower(filepath.Base(program))
	return &Session{config: c, name: strings.TrimSuffix(name, filepath.Ext(name)), program: program}, nil
}

// Prepare plans the launch, and may run the agent's own commands to learn its
// settings. An agent that cannot be folded is left as it is, with a note.
func (s *Session) Prepare(ctx context.Context, proxyURL string) (*launch.Plan, error) {
	s.proxyURL = proxyURL
	adapt, ok := adapters[s.name]
	if !ok {
		adapt = adaptOther
	}
	o := s.emptyOverlay()
	if s.obstacle = adapt(ctx, s, o); s.obstacle != nil {
		s.note("%s runs without pleat, and keeps its own compaction: %v", s.name, s.obstacle)
		s.upstreams = nil
		o = s.emptyOverlay()
	}
	return o.Prepare()
}

func (s *Session) emptyOverlay() *launch.Overlay {
	temporary, _ := filepath.Abs(os.TempDir()) // fails only without a working directory, which Config has
	return &launch.Overlay{
		Command: slices.Clone(s.config.Command), ProxyURL: s.proxyURL, Environ: s.config.Environ, Defaults: s.config.Defaults,
		Set: map[string]string{}, Shown: map[string]string{}, Files: map[string][]byte{},
		Scratch: filepath.Join(temporary, "pleat-wrap-"+strings.ToLower(rand.Text())),
	}
}

// Known returns what the agent believes of a model.
func (s *Session) Known(host, name string) model.Known {
	if s.known == nil {
		return model.Known{}
	}
	return s.known(host, name)
}

// ServeHTTP answers the agent's extension.
func (s *Session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.control == nil {
		http.NotFound(w, r)
		return
	}
	s.control.ServeHTTP(w, r)
}

// note keeps something to tell the user, once.
func (s *Session) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
	}
}

// Notes returns what there is to tell the user since the last call.
func (s *Session) Notes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	fresh := s.notes[s.told:]
	s.told = len(s.notes)
	return fresh
}

// Silence returns the likely reason that no request reached the proxy.
func (s *Session) Silence() string {
	if s.obstacle != nil {
		return s.obstacle.Error()
	}
	if _, known := adapters[s.name]; known {
		return "either " + s.name + " asked its model nothing, or a setting that pleat cannot override, such as a managed one, sends it elsewhere. " +
			"--dry-run shows what pleat sets"
	}
	return OtherSilence(s.config.Command[0])
}

// OtherSilence is the likely reason that an agent which was given only the usual
// variables sent the proxy nothing.
func OtherSilence(program string) string {
	name := filepath.Base(program)
	if _, known := adapters[name]; known {
		return fmt.Sprintf("%s takes its base URL from its own settings. Use: pleat wrap %s", name, name)
	}
	return "either " + name + " asked its model nothing, or it takes its base URL from its own settings and not from ANTHROPIC_BASE_URL or OPENAI_BASE_URL. " +
		"Pass it one of those"
}
