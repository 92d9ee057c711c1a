package servers

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pleat/pleat/internal/lab/fake"
)

// An exchange is a request that reached the server, and its answer.
type exchange struct {
	request string
	status  int
	reply   fake.Message
	usage   fake.Usage
}

// A tap stands between the proxy and a server, and keeps what passes.
type tap struct {
	server server
	// hidesWindow makes it a gateway that serves nothing but the model.
	hidesWindow bool
	log         io.Writer

	mu        sync.Mutex
	exchanges []exchange
}

// direct keeps no connections, which llama.cpp closes without notice.
var direct = &http.Transport{DisableKeepAlives: true, DisableCompression: true}

func (p *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.hidesWindow && r.Method == http.MethodGet {
		http.NotFound(w, r)
		return
	}
	asked, _ := io.ReadAll(r.Body)
	request := must(http.NewRequestWithContext(r.Context(), r.Method, p.server.url+r.RequestURI, bytes.NewReader(asked)))
	request.Header = r.Header.Clone()
	request.Header.Del("Accept-Encoding")
	response, err := direct.RoundTrip(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	answered, _ := io.ReadAll(response.Body)
	_ = response.Body.Close()

	p.mu.Lock()
	_, _ = fmt.Fprintf(p.log, "> %s %s %s\n< %d %s\n\n", r.Method, r.RequestURI, asked, response.StatusCode, answered)
	if r.Method == http.MethodPost {
		response.Body = io.NopCloser(bytes.NewReader(answered))
		reply, usage, _ := apiOf(r).ReadReply(response) // a refusal has neither
		p.exchanges = append(p.exchanges, exchange{string(asked), response.StatusCode, reply, usage})
	}
	p.mu.Unlock()
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(answered)
}

func apiOf(r *http.Request) fake.API {
	return fake.APIs[slices.IndexFunc(fake.APIs, func(api fake.API) bool { return api.Path() == r.URL.Path })]
}

// serve listens until the test ends, and returns the URL.
func (p *tap) serve(t *testing.T) string {
	p.log = logFile(t, "wire")
	s := httptest.NewServer(p)
	t.Cleanup(s.Close)
	return s.URL
}

func (p *tap) last() exchange {
	seen := p.seen()
	return seen[len(seen)-1]
}

func (p *tap) seen() []exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.exchanges)
}

// A rig is an agent, a new proxy with an empty store, and a tap.
type rig struct {
	fake.Client
	t       *testing.T
	tap     *tap
	log     string
	history []fake.Message
}

const (
	// outputCap is all that most tests need of a reply.
	outputCap = 4
	// pageTokens is the least that the model counts for a page.
	pageTokens = 120
)

func newRig(t *testing.T, api fake.API, p *tap, flags ...string) *rig {
	address := "127.0.0.1:" + freePort()
	flags = append(flags, "--upstream", p.serve(t), "--listen", address, "--store", filepath.Join(t.TempDir(), "pleat.db"))
	return &rig{
		Client: fake.Client{API: api, BaseURL: "http://" + address, Key: "dummy", Model: modelName, System: "Be brief.", Stream: true, MaxOutput: outputCap},
		t:      t, tap: p, log: start(t, exec.Command("pleat", append([]string{"proxy"}, flags...)...), "http://"+address+"/pleat/health"),
		history: []fake.Message{fake.Say(fake.User, "I will read you the ledger of the harbour.")},
	}
}

// read adds some pages to the conversation. The model takes digits one by one,
// and so counts over a third more than pleat does at first.
func (r *rig) read(pages int) {
	for range pages {
		page := len(r.history) / 2
		var text strings.Builder
		for line := range 4 {
			n := page*4 + line
			fmt.Fprintf(&text, "On day %d the ship %s brought %d crates of %s to the north quay.\n",
				100+n, []string{"Heron", "Petrel", "Tern"}[n%3], 1000+n*37, []string{"salt", "wool", "tea", "rope", "figs"}[n%5])
		}
		r.history = append(r.history, fake.Say(fake.Assistant, "Go on."), fake.Say(fake.User, text.String()))
	}
}

// A step is what the agent got for one request, and what its last call used.
type step struct {
	header http.Header
	body   string
	reply  fake.Message
	usage  fake.Usage
}

func (s step) number(header string) int {
	n, _ := strconv.Atoi(s.header.Get(header))
	return n
}

func (s step) action() string { return s.header.Get("Pleat-Action") }

// send makes a request, which must succeed.
func (r *rig) send() step {
	r.t.Helper()
	// Ollama's compatible APIs ignore the model's own temperature.
	greedy := append([]byte(`{"temperature":0,`), r.Body(r.history)[1:]...)
	response, err := http.DefaultClient.Do(must(r.RequestWith(r.t.Context(), greedy)))
	if err != nil {
		r.t.Fatal(err)
	}
	body := must(io.ReadAll(response.Body))
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	reply, usage, err := r.API.ReadReply(response)
	if err != nil {
		r.t.Fatalf("with %d messages: %v", len(r.history), err)
	}
	if computed := r.tap.server.computed; computed != nil {
		usage = computed()
	}
	s := step{response.Header, string(body), reply, usage}
	r.t.Logf("%-9s expected %4d of %4d, and the server counted %+v", s.action(), s.number("Pleat-Tokens"), s.number("Pleat-Budget"), usage)
	return s
}

func (r *rig) logged(words string) bool {
	return bytes.Contains(must(os.ReadFile(r.log)), []byte(words))
}
