package wrap

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/proxy"
)

//go:embed pi.js
var piExtension string

// piCommands take no extension, and use no model.
var piCommands = []string{"install", "remove", "uninstall", "update", "list", "config"}

const maxPiQuestionBytes = 64 << 10

// adaptPi loads an extension, which asks pleat about each model as pi comes to
// use it. Only the extension knows the secret that adds an upstream.
func adaptPi(_ context.Context, s *Session, o *launch.Overlay) error {
	if args := s.options(); len(args) > 0 && slices.Contains(piCommands, args[0]) {
		return nil
	}
	control := &piControl{session: s, secret: rand.Text(), windows: map[string]int{}}
	s.control, s.known = control, control.known

	const name = "pleat.js"
	o.Files[name] = fmt.Appendf(nil, "const launcher = %s, secret = %s;\n%s", quote(s.proxyURL+proxy.LauncherPath), quote(control.secret), piExtension)
	o.Command = slices.Insert(o.Command, 1, "--extension", filepath.Join(o.Scratch, name))
	return nil
}

// A piQuestion asks where to send a model's requests.
type piQuestion struct {
	Model  string `json:"model"`
	Window int    `json:"window"`
	Base   string `json:"base"`
	// URL is the request's, without its query. It is empty if pi made the request out of the extension's sight.
	URL string `json:"url"`
}

type piControl struct {
	session *Session
	secret  string

	mu        sync.Mutex
	firstBase string
	windows   map[string]int // by model; the latest provider of each counts
}

// ServeHTTP answers a question with the URL to use, or with nothing if pleat cannot fold its requests.
func (c *piControl) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+c.secret)) != 1 {
		http.Error(w, "pleat: this route is for the extension of pleat wrap pi", http.StatusForbidden)
		return
	}
	var q piQuestion
	if err := json.UnmarshalRead(io.LimitReader(r.Body, maxPiQuestionBytes), &q); err != nil {
		http.Error(w, "pleat: "+err.Error(), http.StatusBadRequest)
		return
	}
	address, err := c.route(q)
	if err != nil {
		c.session.note("pi kept its own compaction for %q, whose requests went around pleat: %v", q.Model, err)
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, address) // pi has gone
}

func (c *piControl) route(q piQuestion) (string, error) {
	target, err := url.Parse(q.URL)
	if err != nil || target.Host == "" {
		return "", errUnknownAPI
	}
	base := strings.TrimRight(q.Base, "/")
	if !strings.HasPrefix(q.URL, base+"/") || base == "" {
		base = target.Scheme + "://" + target.Host // pi built the URL from more than the model's base
	}
	path := strings.TrimPrefix(q.URL, base)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.firstBase == "" {
		c.firstBase = base
	}
	address, err := c.session.route(provider{setting: "its base URL", base: base, sample: path, first: base == c.firstBase})
	if err != nil {
		return "", err
	}
	c.windows[q.Model] = q.Window
	return address + path, nil
}

// known makes pi's window a ceiling too, since pi takes any usage over it for an overflow.
func (c *piControl) known(_, name string) model.Known {
	c.mu.Lock()
	defer c.mu.Unlock()
	return model.Known{Window: c.windows[name], Ceiling: c.windows[name]}
}
