package servers

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/lab/fake"
)

// These tests need the model to write something.

const (
	// roomyWindow leaves room for the recall tools and their results.
	roomyWindow = 4096
	// wholeWindow is all that the model has.
	wholeWindow = 8192
	// replyOpening is what the template puts after the last message, where the instruction for notes goes.
	replyOpening = 8
)

func TestRecall(t *testing.T) {
	eachServer(t, roomyWindow, recalls)
}

func TestNotes(t *testing.T) {
	eachServer(t, wholeWindow, summarizesFromTheCache)
}

func eachServer(t *testing.T, window int, test func(t *testing.T, api fake.API, p *tap)) {
	t.Run("llama", func(t *testing.T) { eachAPI(t, "on", startLlama(t, window), test) })
	t.Run("ollama", func(t *testing.T) { eachAPI(t, "on", startOllama(t, window), test) })
	t.Run("litellm", func(t *testing.T) { eachAPI(t, "on", startLiteLLM(t, window), test) })
}

// recalls has the model search for a fact that was folded away. So small a model
// does not think of that by itself, but it imitates its earlier replies.
func recalls(t *testing.T, api fake.API, p *tap) {
	const fact = "On day 150 the ship Tern brought 2850 crates"
	r := newRig(t, api, p, "--budget", "3600", "--low-water", "0.3", "--recent", "150")
	r.Tools = []fake.Tool{{Name: "read", Description: "Reads a file.", Schema: jsontext.Value(`{"type":"object","properties":{"path":{"type":"string"}}}`)}}
	r.Stream = !p.server.manglesCalls || api != fake.Anthropic
	r.read(45)
	ask := fake.Say(fake.User, "Look it up.")
	example := fake.Say(fake.Assistant, "<tool_call>\n"+`{"name": "pleat_search", "arguments": {"query": "2850"}}`+"\n</tool_call>")
	r.history = append(r.history, fake.Say(fake.Assistant, "Go on."), ask, example, ask, example, ask)
	r.MaxOutput = 48
	s := r.send()
	rounds := p.seen()
	if len(rounds) < 2 || strings.Contains(rounds[0].request, fact) || !strings.Contains(rounds[1].request, fact) {
		t.Fatalf("the fact did not come back, in %d calls of which the first said %q", len(rounds), rounds[0].reply.Text())
	}
	// The model searches again, until the output cap cuts it off.
	if len(rounds) > 2 || strings.Contains(s.body, `"name":"pleat_search"`) || s.reply.Text() == "" {
		t.Fatalf("after %d calls the agent got %s", len(rounds), s.body)
	}
	t.Logf("after %d calls the agent got %q", len(rounds), s.reply.Text())

	r.MaxOutput = outputCap
	r.history = append(r.history, s.reply, fake.Say(fake.User, "Thank you."))
	if next := r.send(); !strings.Contains(p.last().request, fact) || next.usage.CacheRead < s.usage.Input-outputCap {
		t.Errorf("the next request lost the search, or read only %d of %d tokens from the cache", next.usage.CacheRead, s.usage.Input)
	}
}

// summarizesFromTheCache has the model write notes in context. What they say is not judged.
func summarizesFromTheCache(t *testing.T, api fake.API, p *tap) {
	// Notes need a large budget. The low marks spare the model most of it.
	r := newRig(t, api, p, "--budget", "7000", "--low-water", "0.1", "--shadow", "0.11", "--recent", "150", "--summary", "64",
		"--summarizer-model", "same")
	r.read(9)
	s := r.send()
	if outcome := r.awaitSummary(); outcome != "published" || len(p.seen()) != 2 {
		t.Fatalf("the notes were %s, after %d calls: see %s", outcome, len(p.seen()), r.log)
	}
	notes := p.last()
	if computed := p.server.computed; computed != nil {
		notes.usage = computed()
	}
	t.Logf("the notes used %+v, and say %q", notes.usage, notes.reply.Text())
	if notes.usage.CacheRead < s.usage.Input-replyOpening {
		t.Errorf("%d tokens were read from the cache, of the last request's %d", notes.usage.CacheRead, s.usage.Input)
	}
}

var summaryOutcome = regexp.MustCompile(`(?m)^pleat_summaries_total\{outcome="(\w+)".* [1-9]\d*$`)

// awaitSummary returns how the first attempt at a summary ended.
func (r *rig) awaitSummary() string {
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); time.Sleep(time.Second) {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.BaseURL+"/pleat/metrics", nil)))
		if err != nil {
			r.t.Fatal(err)
		}
		metrics := must(io.ReadAll(response.Body))
		_ = response.Body.Close()
		if match := summaryOutcome.FindSubmatch(metrics); match != nil {
			return string(match[1])
		}
	}
	return "never written"
}
