package relay

import (
	"cmp"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store/memory"
)

var fuzzedAPIs = []struct {
	api    fake.API
	format message.Format
}{{fake.Chat, dialect.Chat}, {fake.Responses, dialect.Responses}, {fake.Anthropic, dialect.Anthropic}, {fake.Google, dialect.Gemini}}

// fuzzedBy returns a seed's index in fuzzedAPIs. The saved inputs rely on it.
func fuzzedBy(seed uint8) int {
	const firstOfGemini = 192
	if seed >= firstOfGemini {
		return 3
	}
	return int(seed) % 3
}

// proseForType matches a type that no real provider takes, and that the fake one counts as text.
var proseForType = regexp.MustCompile(`"type":"[^"]*[ \\]`)

// stockRequest returns the body of a seed's conversation, whose list of messages is edited.
func stockRequest(seed uint8, edit func(messages string) string) string {
	format, settings := fuzzedAPIs[fuzzedBy(seed)].format, `"model":"m","max_tokens":100`
	if format == dialect.Gemini {
		settings = `"generationConfig":{"maxOutputTokens":100}`
	}
	stock := messagetest.Conversation(rand.New(rand.NewPCG(uint64(seed), 0)), format,
		messagetest.Options{Messages: 20, Tokens: 50, NoImages: true, NoThinking: true, NoClientFields: true})
	return "{" + settings + `,"` + dialect.Of(format).Fields().List + `":` + edit(string(message.AppendArray(nil, stock))) + "}"
}

// FuzzRequest checks little of a conversation that the provider refuses as it is.
func TestProviderTakesEveryStockRequest(t *testing.T) {
	for seed := range 256 {
		path, body := fuzzedAPIs[fuzzedBy(uint8(seed))].api.Path(), stockRequest(uint8(seed), strings.Clone)
		if got := do(t, fake.New(fake.Config{Foreign: true}), post(t, path, body)); got.status != http.StatusOK {
			t.Errorf("seed %d: %s", seed, got.body)
		}
	}
}

// FuzzRequest edits a conversation at random. If the strict provider would take
// it in a large window, it has to take its view in a small one.
func FuzzRequest(f *testing.F) {
	var grafters []*messagetest.Grafter
	for _, c := range fuzzedAPIs {
		grafters = append(grafters, messagetest.MessageGrafter(c.format))
	}
	for _, seed := range []uint8{0, 1, 2, 255} {
		f.Add(seed, uint8(0), []byte{})
	}
	f.Fuzz(func(t *testing.T, seed, room uint8, script []byte) {
		n := fuzzedBy(seed)
		c, window := fuzzedAPIs[n], 600+4*int(room)
		body := stockRequest(seed, func(messages string) string { return grafters[n].Edit(messages, script) })
		whole := do(t, fake.New(fake.Config{Foreign: true}), post(t, c.api.Path(), body))

		var sent []byte
		small := fake.New(fake.Config{Foreign: true, Window: window})
		base := agenttest.Transport(func(r *http.Request) (*http.Response, error) {
			sent, _ = io.ReadAll(r.Body)
			return small.RoundTrip(withBody(r, sent))
		})
		got := do(t, newTransport(t, Config{Base: base, Budget: window}), post(t, c.api.Path(), body))
		switch action := Action(got.header.Get(ActionHeader)); {
		case action == Passed && string(sent) != body:
			t.Fatalf("%s was passed on as %s", body, sent)
		case action == Passed, action == Refused && strings.Contains(got.body, "needs at least"), proseForType.MatchString(body):
		case whole.status == http.StatusOK && got.status != http.StatusOK && !faulty(c.format, body):
			t.Fatalf("%s, and %d: %s\nrequest: %s\nsent: %s", action, got.status, got.body, body, sent)
		}
	})
}

// faulty reports whether a request has a fault of structure, which the fake provider may overlook.
func faulty(format message.Format, body string) bool {
	d, err := dialect.NewReader(0).Request(format, []byte(body))
	return err != nil || len(message.Faults(d.Messages)) > 0 || format == dialect.Responses && mismatched(d.Messages)
}

// mismatched reports whether a call's output answers an item of another type. pleat pairs
// types that it does not know, and the fake provider is content with an older call of that id.
func mismatched(items []*message.Message) bool {
	typeOf := func(i int) string {
		var item struct{ Type string }
		_ = json.Unmarshal(items[i].Raw, &item) // a type that is no string matches nothing
		return item.Type
	}
	for call, answer := range message.AnsweredBy(items) {
		if answer < 0 {
			continue
		}
		if tool, ok := strings.CutSuffix(typeOf(answer), "_call_output"); ok && typeOf(call) != tool+"_call" {
			return true
		}
	}
	return false
}

// FuzzResponse has the provider give one edited answer among sound ones. The
// agent gets it as it came unless it calls for a retry, and an hour later it can go on.
func FuzzResponse(f *testing.F) {
	answers := []string{
		`{"usage":{"prompt_tokens":900,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":90}}}`,
		`{"usage":{"input_tokens":900,"output_tokens":7,"cache_read_input_tokens":90}}`,
		`{"usageMetadata":{"promptTokenCount":900,"candidatesTokenCount":7,"cachedContentTokenCount":90}}`,
		`{"usage":{"prompt_tokens":99000000,"input_tokens":99000000}}`,
		`{"error":{"message":"prompt is too long: 7000 tokens > 6000 maximum"}}`,
		`{"error":{"type":"exceed_context_size_error","n_prompt_tokens":7000,"n_ctx":6000}}`,
	}
	for i := range fuzzedAPIs {
		for _, answer := range answers {
			f.Add(uint8(i), i == 1, strings.Contains(answer, "error"), answer, []byte{})
		}
	}
	grafter := messagetest.NewGrafter(answers...)
	f.Fuzz(func(t *testing.T, n uint8, streamed, failed bool, stock string, script []byte) {
		odd := result{http.StatusOK, http.Header{"Content-Type": {"application/json"}}, grafter.Edit(stock, script)}
		if failed {
			odd.status = http.StatusBadRequest
		} else if streamed {
			odd.header.Set("Content-Type", "text/event-stream")
			odd.body = "data: " + odd.body + "\n\n"
		}
		provider, due, now := newProvider(fake.Config{}), false, time.Now()
		folder := newEngine(t, memory.New(), engine.Config{Now: func() time.Time { return now }})
		transport := New(folder, Config{Budget: testWindow, Base: agenttest.Transport(func(r *http.Request) (*http.Response, error) {
			if !due {
				return provider.RoundTrip(r)
			}
			due = false
			return &http.Response{StatusCode: odd.status, Header: odd.header, Body: io.NopCloser(strings.NewReader(odd.body))}, nil
		})})
		agent := agenttest.NewAgent("a", fuzzedAPIs[int(n)%len(fuzzedAPIs)].api, baseURL, transport)
		agent.Stream = streamed
		agent.Run(t, 2)

		request, err := agent.NewRequest(t.Context(), agent.History)
		if err != nil {
			t.Fatal(err)
		}
		due = true
		got := do(t, transport, request)
		cause := api.ReadFailure([]byte(odd.body)).Cause
		if cause != api.Overflow && cause != api.StaleThinking && (got.status != odd.status || got.body != odd.body) {
			t.Fatalf("the answer %d %q reached the agent as %d %q", odd.status, odd.body, got.status, got.body)
		}
		now = now.Add(time.Hour)
		if err := cmp.Or(agent.Step(t.Context()), agent.Step(t.Context())); err != nil {
			t.Fatalf("after the answer %d %q: %v", odd.status, odd.body, err)
		}
	})
}
