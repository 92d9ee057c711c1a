package relay

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

const (
	recallBudget = 16_000
	vaultCode    = "the vault opens with 5821"
)

var (
	search = fake.Invocation{Name: record.SearchTool, Arguments: `{"query":"vault"}`}
	read   = fake.Invocation{Name: "read", Arguments: `{"path":"a"}`}
)

func says(text string, calls ...fake.Invocation) fake.Reply {
	return fake.Reply{Thinking: "Hm: " + text, Text: text, Calls: calls}
}

// A recaller is an agent whose history has just been folded, with a fact in the folded part.
type recaller struct {
	*agenttest.Agent
	t        *testing.T
	store    store.Store
	provider *fake.Provider
	// script and faults are for the next calls.
	script []fake.Reply
	faults []fake.Fault
}

func newRecaller(t *testing.T, api fake.API, stream bool, c fake.Config) *recaller {
	r := &recaller{t: t, store: memory.New()}
	c.Window = 2 * recallBudget
	c.Model = func(request *fake.Request) fake.Reply {
		if len(r.script) == 0 {
			return agenttest.Model(request)
		}
		reply := r.script[0]
		r.script = r.script[1:]
		return reply
	}
	c.Faults = func(*fake.Request) (fault fake.Fault) {
		if len(r.faults) > 0 {
			fault, r.faults = r.faults[0], r.faults[1:]
		}
		return fault
	}
	r.provider = fake.New(c)
	r.Agent = agenttest.NewAgent("ada", api, "http://upstream.invalid", nil)
	r.Stream, r.ResultLines = stream, 60
	r.restart(true)
	r.Run(t, 2)
	result := &r.History[len(r.History)-1].Blocks[0]
	result.Text = r.Result(0) + "Note that " + vaultCode + ".\n" + r.Result(1)
	for r.Header.Get(ActionHeader) != string(Refolded) {
		r.Run(t, 1)
	}
	return r
}

func (r *recaller) restart(withRecall bool) {
	c := Config{Base: r.provider, Budget: recallBudget}
	if withRecall {
		c.Recall = recall.New(r.store)
	}
	r.Transport = New(newEngine(r.t, r.store, engine.Config{}), c)
}

// ask takes a turn in which the model follows a script, and returns what the agent got and the calls that took.
func (r *recaller) ask(script ...fake.Reply) (fake.Message, fake.Usage, []*fake.Call) {
	r.t.Helper()
	r.script = script
	before := len(r.provider.Calls())
	request, err := r.NewRequest(r.t.Context(), r.History)
	if err != nil {
		r.t.Fatal(err)
	}
	response, err := r.Transport.RoundTrip(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	r.Header = response.Header
	reply, usage, err := r.API.ReadReply(response)
	if err != nil {
		r.t.Fatal(err)
	}
	if slices.ContainsFunc(reply.Calls(), func(b fake.Block) bool { return b.Name != read.Name }) {
		r.t.Errorf("the agent got the calls %+v", reply.Calls())
	}
	next := fake.Say(fake.User, "Go on.")
	if len(reply.Calls()) > 0 {
		next = fake.Results(reply, func(fake.Block) string { return "Read." })
	}
	r.History, r.script = append(r.History, reply, next), nil
	return reply, usage, r.provider.Calls()[before:]
}

// goesOn wants two more turns, in another process, that are valid, keep all thinking and read the last request from the cache.
func (r *recaller) goesOn() {
	r.t.Helper()
	r.restart(true)
	for range 2 {
		before := lastCall(r.provider)
		r.ask()
		if read := lastCall(r.provider).Usage.CacheRead; read < before.Usage.Input-128 || r.Header.Get(ActionHeader) != string(Folded) {
			r.t.Errorf("%s, with %d tokens from the cache after a request of %d", r.Header.Get(ActionHeader), read, before.Usage.Input)
		}
	}
	flawless(r.t, r.provider, 0)
}

func eachRecaller(t *testing.T, test func(*testing.T, *recaller)) {
	eachMode(t, func(t *testing.T, api fake.API, stream bool) { test(t, newRecaller(t, api, stream, fake.Config{})) })
}

func words(m fake.Message) string { return strings.Join(strings.Fields(m.Text()), "") }

func TestRecallIsOneReplyToTheAgent(t *testing.T) {
	bad := fake.Invocation{Name: record.ExpandTool, Arguments: `{"handle":7}`}
	eachRecaller(t, func(t *testing.T, r *recaller) {
		if r.API == fake.Responses && r.Stream {
			r.ToolsAsItem = true
		}
		reply, usage, calls := r.ask(says("One.", search), says("", bad, search), says("Three.", read))
		if len(calls) != 3 || calls[0].Contains(vaultCode) || !calls[1].Contains(vaultCode) || words(reply) != "One.Three." || len(reply.Calls()) != 1 {
			t.Fatalf("%d calls gave %+v", len(calls), reply)
		}
		output := calls[0].Usage.Output + calls[1].Usage.Output
		if want := (fake.Usage{Input: calls[2].Usage.Input, CacheRead: calls[2].Usage.CacheRead, CacheWrite: calls[2].Usage.CacheWrite, Output: output + calls[2].Usage.Output}); usage != want {
			t.Errorf("the usage is %+v, not %+v", usage, want)
		}
		if calls[2].MaxOutput != r.MaxOutput-output {
			t.Errorf("the third call's cap is %d, after %d of %d", calls[2].MaxOutput, output, r.MaxOutput)
		}
		r.goesOn()
		if last := lastCall(r.provider); !last.Contains(vaultCode) || last.Thinks && r.API != fake.Chat && !last.Contains("Hm: Three.") {
			t.Error("a later view has lost the aside or its thinking")
		}
	})
}

func TestRecallBesideTheAgentsCall(t *testing.T) {
	eachRecaller(t, func(t *testing.T, r *recaller) {
		reply, _, calls := r.ask(says("", search, read, search))
		if len(calls) != 1 || len(reply.Calls()) != 1 {
			t.Fatalf("%d calls gave %+v", len(calls), reply)
		}
		// A client may make up its own ids.
		r.History[len(r.History)-1].Blocks[0].ID = "mine"
		reply.Blocks[len(reply.Blocks)-1].ID = "mine"
		r.goesOn()
		if !lastCall(r.provider).Contains(vaultCode) {
			t.Error("the results never reached the model")
		}
	})
}

func TestAModelThatOnlySearchesEndsInASentence(t *testing.T) {
	eachRecaller(t, func(t *testing.T, r *recaller) {
		reply, _, calls := r.ask(slices.Repeat([]fake.Reply{says("", search)}, 9)...)
		if len(calls) != maxRounds+1 || !calls[maxRounds].Contains(strings.TrimSpace(record.AnswerNow)) || reply.Text() != record.Unanswered {
			t.Fatalf("%d calls gave %+v", len(calls), reply)
		}
		r.goesOn()
	})
}

func TestRoundsKeepToTheBudget(t *testing.T) {
	wide := fake.Invocation{Name: record.ExpandTool, Arguments: `{"messages":"1-9","max_tokens":4000}`}
	r := newRecaller(t, fake.Anthropic, true, fake.Config{})
	for range 12 {
		r.Run(t, 1)
		_, _, calls := r.ask(says("", wide, wide), says("", wide), says("", wide), says("Done."))
		for _, c := range calls {
			if c.Usage.Input > recallBudget {
				t.Fatalf("a request had %d tokens", c.Usage.Input)
			}
		}
	}
	flawless(t, r.provider, 0)
}

func TestAFailureInALaterRoundIsRetriedWhole(t *testing.T) {
	eachRecaller(t, func(t *testing.T, r *recaller) {
		r.script, r.faults = []fake.Reply{says("One.", search)}, []fake.Fault{fake.NoFault, fake.Overloaded}
		if reply, _, err := r.Send(t.Context(), r.History); err == nil {
			t.Fatalf("the agent got %+v", reply)
		}
		r.ask(says("One."))
		r.goesOn()
		if last := lastCall(r.provider); last.Contains(vaultCode) {
			t.Error("the reply has the aside of another")
		}
	})
}

func TestAnOverflowInALaterRoundShortensTheResults(t *testing.T) {
	eachRecaller(t, func(t *testing.T, r *recaller) {
		r.faults = []fake.Fault{fake.NoFault, fake.FalseOverflow}
		if reply, _, calls := r.ask(says("", search), says("Sorry.")); reply.Text() != "Sorry." || calls[2].Contains(vaultCode) {
			t.Errorf("got %+v", reply)
		}
		r.faults = []fake.Fault{fake.NoFault, fake.FalseOverflow, fake.FalseOverflow}
		if reply, _, _ := r.ask(says("", search)); reply.Text() != record.Unanswered {
			t.Errorf("got %+v", reply)
		}
		r.Run(t, 2)
		flawless(t, r.provider, 3)
	})
}

func TestASplicedReplyStaysValidWithoutItsAside(t *testing.T) {
	for name, lose := range map[string]func(*recaller){
		"recall off": func(r *recaller) { r.restart(false) },
		"edited": func(r *recaller) {
			blocks := r.History[len(r.History)-2].Blocks
			blocks[slices.IndexFunc(blocks, func(b fake.Block) bool { return b.Kind == fake.Text })].Text = "Edited."
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachRecaller(t, func(t *testing.T, r *recaller) {
				r.ask(says("", search), says("Two.", read))
				lose(r)
				r.Run(t, 3)
				flawless(t, r.provider, 0)
				if lastCall(r.provider).Contains(vaultCode) {
					t.Error("the aside is still there")
				}
			})
		})
	}
}

func TestRecallOnAServerThatNumbersNothing(t *testing.T) {
	r := newRecaller(t, fake.Responses, true, fake.Config{Dialect: fake.LlamaCPP})
	if reply, _, calls := r.ask(says("One.", search), says("Two.", search, read)); len(calls) != 2 || words(reply) != "One.Two." || len(reply.Calls()) != 1 {
		t.Errorf("%d calls gave %+v", len(calls), reply)
	}
}

func TestRecallEndsWithItsOutputCap(t *testing.T) {
	r := newRecaller(t, fake.Responses, true, fake.Config{Dialect: fake.LlamaCPP})
	r.MaxOutput = 64
	long := fake.Reply{Calls: []fake.Invocation{{Name: record.SearchTool, Arguments: `{"query":"` + strings.Repeat("vault ", 64)}}}
	reply, _, calls := r.ask(fake.Reply{Calls: []fake.Invocation{search}}, long, long, long)
	if len(calls) != 2 || reply.Text() != record.Unanswered {
		t.Errorf("%d calls gave %+v", len(calls), reply)
	}
	r.goesOn()
}

func TestRecallOnAServerThatOpensWithABlankBlock(t *testing.T) {
	r := newRecaller(t, fake.Anthropic, true, fake.Config{Dialect: fake.LiteLLM})
	reply, _, calls := r.ask(fake.Reply{Calls: []fake.Invocation{search}}, fake.Reply{Text: "Found."})
	if len(calls) != 2 || !calls[1].Contains(vaultCode) || words(reply) != "Found." {
		t.Errorf("%d calls gave %+v", len(calls), reply)
	}
}

func TestRefusedToolsAreRemembered(t *testing.T) {
	r := newRecaller(t, fake.Chat, false, fake.Config{MaxTools: 1})
	if got := r.Header.Get(RecoveredHeader); got != string(FromRefusedTools) || lastCall(r.provider).Contains(record.SearchTool) {
		t.Errorf("recovered from %q", got)
	}
	r.Run(t, 20)
	if refused := slices.DeleteFunc(r.provider.Calls(), func(c *fake.Call) bool { return c.Status == http.StatusOK }); len(refused) != 1 {
		t.Errorf("%d requests were refused", len(refused))
	}
}

func TestWhoIsOfferedTheTools(t *testing.T) {
	const tool = `"tools":[{"name":"read","input_schema":{}}]`
	for _, c := range []struct {
		path, fields string
		offered      bool
	}{
		{"/v1/messages", tool, true},
		{"/v1/messages", tool + `,"tool_choice":{"type":"any"}`, true},
		{"/v1/messages", `"tools":[]`, false},
		{"/v1/messages", `"tools":[{"name":"mcp__pleat__pleat_search"}]`, false},
		{"/v1/messages", tool + `,"tool_choice":{"type":"tool","name":"read"}`, false},
		{"/v1/messages", tool + `,"output_config":{"format":{"type":"json_schema"}}`, false},
		{"/v1/chat/completions", tool + `,"response_format":{"type":"text"}`, true},
		{"/v1/chat/completions", tool + `,"response_format":{"type":"json_object"}`, false},
		{"/v1/chat/completions", tool + `,"n":2`, false},
		{"/v1/responses", tool + `,"store":false`, true},
		{"/v1/responses", tool, false},
	} {
		list := "messages"
		if strings.HasSuffix(c.path, "responses") {
			list = "input"
		}
		round := `{"role":"assistant","content":"` + strings.Repeat("word ", 400) + `"},{"role":"user","content":"More."}`
		body := fmt.Sprintf(`{"model":"m",%q:[{"role":"user","content":"Hi."}%s],%s}`, list, strings.Repeat(","+round, 40), c.fields)
		s := memory.New()
		transport := New(newEngine(t, s, engine.Config{}), Config{Base: echo, Budget: 8000, Recall: recall.New(s)})
		sent := do(t, transport, post(t, c.path, body)).body
		if offered := strings.Contains(sent, `"name":"pleat_expand"`); offered != c.offered || !strings.Contains(sent, "pleat-record") {
			t.Errorf("%s with %s: offered is %t", c.path, c.fields, offered)
		}
	}
}

func TestAFirstClipBringsTheTools(t *testing.T) {
	s, provider := memory.New(), newProvider(fake.Config{})
	a := agenttest.NewAgent("ada", fake.Anthropic, "http://upstream.invalid", New(newEngine(t, s, engine.Config{}), Config{Base: provider, Budget: 8000, Recall: recall.New(s)}))
	a.ResultLines = 900
	a.Run(t, 1)
	a.ResultLines = 1
	a.Run(t, 3)
	if calls := provider.Calls(); len(calls[0].Tools) != 1 || len(calls[1].Tools) != 3 || len(calls[3].Tools) != 3 {
		t.Errorf("the requests had %d, %d and %d tools", len(calls[0].Tools), len(calls[1].Tools), len(calls[3].Tools))
	}
	flawless(t, provider, 0)
}

func TestAChatGetsPassages(t *testing.T) {
	eachRecaller(t, func(t *testing.T, r *recaller) {
		r.Tools = nil
		r.ask(says("Done."))
		r.History[len(r.History)-1] = fake.Say(fake.User, "What opens the vault?")
		if _, _, calls := r.ask(says("That.")); !calls[0].Contains(vaultCode) || len(calls[0].Tools) > 0 {
			t.Fatal("the question came without its passage")
		}
		r.goesOn()
	})
}

func TestKeepAlivesWhileTheReplyGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecaller(t, fake.Anthropic, true, fake.Config{})
		r.script = []fake.Reply{says("One.", search), says("Two.")}
		slow := agenttest.Transport(func(request *http.Request) (*http.Response, error) {
			if len(r.script) == 1 {
				time.Sleep(3*keepAliveTime + time.Second)
			}
			return r.provider.RoundTrip(request)
		})
		request, _ := r.NewRequest(t.Context(), r.History)
		got := do(t, New(newEngine(t, r.store, engine.Config{}), Config{Base: slow, Budget: recallBudget, Recall: recall.New(r.store)}), request).body
		_, waiting, _ := strings.Cut(got, "One.")
		waiting, _, _ = strings.Cut(waiting, "Two.")
		pings := strings.Count(waiting, "event: ping") // one is the provider's own
		if pings != 3+1 || strings.Count(got, "event: message_start") != 1 || strings.Count(got, "event: message_stop") != 1 {
			t.Errorf("got %s", got)
		}
	})
}

func TestResumingASplicedReply(t *testing.T) {
	r := newRecaller(t, fake.Anthropic, true, fake.Config{})
	r.ask(says("One.", search), says("Two.", read))
	// Behind a pleat that has forgotten the conversation, and has no need to fold it.
	r.Transport = newTransport(t, Config{Base: r.provider, Budget: 2 * recallBudget})
	if r.Run(t, 1); r.Header.Get(RecoveredHeader) != string(FromStaleThinking) {
		t.Errorf("recovered from %q", r.Header.Get(RecoveredHeader))
	}
	r.Transport = r.provider
	if err := r.Step(t.Context()); err == nil || !strings.Contains(err.Error(), "thinking") {
		t.Errorf("without pleat the provider says %v", err)
	}
}
