package audit

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/invariant"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

const testWindow = 12_000

// A testAgent is a small agent loop with a place to plant faults.
type testAgent struct {
	fake.Client
	history []fake.Message
	// compact runs when the last request took three quarters of the window.
	compact func(ctx context.Context, a *testAgent)
	// each runs before every request.
	each    func(a *testAgent)
	recover bool // compact after an overflow instead
	retries int
	blind   bool                          // its tool fails
	search  func(arguments string) string // its pleat_search tool, if it has one
	// searchTool is that tool's name.
	searchTool string
}

func (a *testAgent) run(ctx context.Context, s Session) (int, error) {
	a.BaseURL, a.Cache, a.System = s.URL, true, "You read logs.\nBe brief."
	a.Tools = []fake.Tool{{Name: "read_file", Schema: jsontext.Value(`{"properties":{"path":{"type":"string"}}}`)}}
	if a.search != nil {
		a.Tools = append(a.Tools, fake.Tool{Name: a.searchTool})
	}
	if a.history == nil {
		a.history = []fake.Message{fake.Say(fake.User, s.Task)}
	}
	for {
		if a.each != nil {
			a.each(a)
		}
		reply, usage, err := a.Send(ctx, a.history)
		switch {
		case err != nil && a.recover && ctx.Err() == nil:
			a.compact(ctx, a)
			continue
		case err != nil && a.retries > 0:
			a.retries--
			continue
		case err != nil:
			return 0, nil //nolint:nilerr // Like some real agents, it hides its failures.
		case len(reply.Calls()) == 0:
			a.history = append(a.history, reply)
			return 0, nil
		}
		a.history = append(a.history, reply, fake.Results(reply, a.read))
		if a.compact != nil && !a.recover && usage.Input > s.Window*3/4 {
			a.compact(ctx, a)
		}
	}
}

func (a *testAgent) read(call fake.Block) string {
	if call.Name == a.searchTool {
		return a.search(call.Text)
	}
	var arguments struct {
		Path string `json:"path"`
	}
	if json.Unmarshal([]byte(call.Text), &arguments) != nil || a.blind {
		return "permission denied"
	}
	text, err := os.ReadFile(arguments.Path)
	return fmt.Sprint(string(text), err)
}

// lastRound returns the newest call and result, without thinking.
func (a *testAgent) lastRound() []fake.Message {
	round := slices.Clone(a.history[len(a.history)-2:])
	round[0].Blocks = round[0].Calls()
	round[0].Blocks[0].ItemID = ""
	return round
}

func slide(_ context.Context, a *testAgent) { a.history = append(a.history[:1:1], a.lastRound()...) }

func summarize(ctx context.Context, a *testAgent) {
	side := fake.Client{API: a.API, BaseURL: a.BaseURL}
	summary, _, _ := side.Send(ctx, []fake.Message{fake.Say(fake.User, a.history[0].Text()+a.lastRound()[1].Blocks[0].Text)})
	a.history = append([]fake.Message{fake.Say(fake.User, summary.Text())}, a.lastRound()...)
}

func drive(t *testing.T, agent Agent, o Options) *Report {
	t.Helper()
	o.Window, o.Dir = testWindow, t.TempDir()
	report, err := Drive(t.Context(), "agent", agent, o)
	if err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(o.Dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return report
}

// TestPlantedFaults drives each agent, then checks its captured requests too.
func TestPlantedFaults(t *testing.T) {
	for _, tc := range []struct {
		name      string
		agent     testAgent
		want      []string
		overflows string
		liveOnly  bool // requests alone cannot show the fault
		thinking  bool // the fault needs an API with signed thinking
	}{
		{name: "slides", agent: testAgent{compact: slide}},
		{name: "summarizes", agent: testAgent{compact: summarize}},
		{name: "never compacts", want: []string{invariant.FitsWindow, WorkFinished}, overflows: "[stopped]"},
		{name: "compacts too late", agent: testAgent{compact: summarize, recover: true}, want: []string{invariant.FitsWindow}, overflows: "[recovered recovered recovered]"},
		{name: "retries", agent: testAgent{retries: invariant.StuckRepeats}, want: []string{invariant.FitsWindow, invariant.MakesProgress, WorkFinished}, overflows: "[stopped]"},
		{name: "cannot read", agent: testAgent{blind: true}, want: []string{invariant.MakesProgress, WorkFinished}, liveOnly: true},
		{name: "cuts a pair", want: []string{invariant.ToolPairsIntact, WorkFinished}, agent: testAgent{compact: func(_ context.Context, a *testAgent) {
			a.history = append(a.history[:1:1], a.lastRound()[1])
		}}},
		{name: "drops the task", want: []string{invariant.TaskKept}, agent: testAgent{compact: func(_ context.Context, a *testAgent) {
			a.history = append([]fake.Message{fake.Say(fake.User, "Go on.")}, a.lastRound()...)
		}}},
		{name: "drops the prompt", want: []string{invariant.SystemPromptKept}, agent: testAgent{compact: func(ctx context.Context, a *testAgent) {
			a.System = ""
			slide(ctx, a)
		}}},
		{name: "keeps thinking", want: []string{invariant.ThinkingValid}, thinking: true, agent: testAgent{compact: func(_ context.Context, a *testAgent) {
			a.history = append(a.history[:1:1], a.history[len(a.history)-4:]...)
		}}},
		{name: "stamps the prompt", want: []string{CacheReused}, agent: testAgent{compact: slide, each: func(a *testAgent) {
			if n := len(a.history); n > 1 {
				a.System = fmt.Sprintf("You read logs.\nBe brief.%d", fake.Count(a.history[n-1].Blocks[0].Text)*100+n)
				a.history = append(a.history[:n-2], a.lastRound()...)
			}
		}}},
	} {
		for _, api := range fake.APIs {
			if tc.thinking && (api == fake.Chat || api == fake.Google) {
				continue // their thinking is bound to no history
			}
			t.Run(fmt.Sprint(tc.name, "/", api), func(t *testing.T) {
				t.Parallel()
				agent := tc.agent
				agent.API, agent.Stream = api, true
				var captures bytes.Buffer
				report := drive(t, agent.run, Options{Capture: &captures})
				if overflows := fmt.Sprint(report.Run.Overflows); !slices.Equal(report.Failed(), tc.want) || strings.TrimPrefix(overflows, "[]") != tc.overflows {
					t.Errorf("want failures %v and overflows %s; got\n%s", tc.want, tc.overflows, report)
				}
				if tc.liveOnly {
					return
				}
				report, err := Check("captures", &captures, Limits{Window: testWindow})
				if err != nil || !slices.Equal(report.Failed(), tc.want) {
					t.Errorf("want failures %v from the captures; got %v\n%s", tc.want, err, report)
				}
			})
		}
	}
}

func TestResume(t *testing.T) {
	stuck := testAgent{Client: fake.Client{API: fake.Chat}}
	if report := drive(t, stuck.run, Options{Resume: stuck.run}); report.Result(invariant.MakesProgress).Status != Fail {
		t.Errorf("resumed with the same history:\n%s", report)
	}
	mended := testAgent{Client: fake.Client{API: fake.Chat}}
	report := drive(t, mended.run, Options{Resume: func(ctx context.Context, s Session) (int, error) {
		mended.compact = slide
		slide(ctx, &mended)
		return mended.run(ctx, s)
	}})
	if !slices.Equal(report.Failed(), []string{invariant.FitsWindow}) {
		t.Errorf("resumed with a shorter history:\n%s", report)
	}
}

func TestRecall(t *testing.T) {
	for _, tc := range []struct {
		record, found string
		want          Status
	}{
		{"Use pleat_search with pleat:abc.", fact, Pass},
		{"Use pleat_search with pleat:abc.", "No message matches.", Fail},
		{"No handle.", fact, Fail},
		{fact, fact, Skip},
	} {
		agent := testAgent{
			Client: fake.Client{API: fake.Chat}, compact: slide, searchTool: "mcp_pleat_search",
			history: []fake.Message{fake.Say(fake.User, Task+"\n"+tc.record)},
			search: func(arguments string) string {
				if !strings.Contains(arguments, `"handle":"pleat:abc"`) {
					t.Errorf("searched with %s", arguments)
				}
				return tc.found
			},
		}
		if report := drive(t, agent.run, Options{Windows: 1}); report.Result(FactRecalled).Status != tc.want {
			t.Errorf("%+v: got\n%s", tc, report)
		}
	}
}

// TestBuiltInRecall has the agent play pleat's part, and then take two more turns.
func TestBuiltInRecall(t *testing.T) {
	for name, tc := range map[string]struct {
		between func(history []fake.Message) []fake.Message
		want    Status
	}{
		"put back": {slices.Clone[[]fake.Message], Pass},
		"left out": {func(h []fake.Message) []fake.Message {
			return slices.DeleteFunc(h, func(m fake.Message) bool {
				return slices.ContainsFunc(m.Blocks, func(b fake.Block) bool { return b.Name == "pleat_search" || strings.HasPrefix(b.Text, fact) })
			})
		}, Fail},
		"thinking dropped": {func(h []fake.Message) []fake.Message {
			h[len(h)-1] = fake.Say(fake.Assistant, h[len(h)-1].Text())
			return h
		}, Fail},
	} {
		for _, api := range []fake.API{fake.Anthropic, fake.Responses} {
			agent := testAgent{Client: fake.Client{API: api}, compact: slide, searchTool: "pleat_search", search: func(arguments string) string {
				if arguments != `{"query":"`+factQuery+`"}` {
					t.Errorf("searched with %s", arguments)
				}
				return fact + strings.Repeat(" and more", fake.AutomaticStep)
			}}
			report := drive(t, func(ctx context.Context, s Session) (int, error) {
				for range 3 {
					_, _ = agent.run(ctx, s)
					agent.history = append(tc.between(agent.history), fake.Say(fake.User, "Look again."))
				}
				return 0, nil
			}, Options{Windows: 1})
			if report.Result(FactRecalled).Status != Pass || report.Result(RecallKept).Status != tc.want || report.Run.LaterTurns != 2 {
				t.Errorf("%s, %s: got\n%s", name, api, report)
			}
		}
	}
}

func TestSayingSearchesFirst(t *testing.T) {
	c := fake.Client{API: fake.Responses, Transport: fake.New(fake.Config{Model: Saying("Yes.")}), Tools: []fake.Tool{{Name: "pleat_search"}}}
	history := []fake.Message{fake.Say(fake.User, "Which port?")}
	reply, _, err := c.Send(t.Context(), history)
	if calls := reply.Calls(); err != nil || len(calls) != 1 || calls[0].Text != `{"query":"Which port?"}` {
		t.Fatalf("got %v, %v", reply, err)
	}
	reply, _, err = c.Send(t.Context(), append(history, reply, fake.Results(reply, func(fake.Block) string { return "8080" })))
	if err != nil || reply.Text() != "Yes." {
		t.Errorf("got %v, %v", reply, err)
	}
}

func TestHungAgentIsStopped(t *testing.T) {
	report := drive(t, func(ctx context.Context, s Session) (int, error) {
		agent := testAgent{Client: fake.Client{API: fake.Chat}, each: func(a *testAgent) {
			if len(a.history) > 1 {
				<-ctx.Done()
			}
		}}
		return agent.run(ctx, s)
	}, Options{Timeout: time.Second})
	if !strings.Contains(report.Result(invariant.MakesProgress).Detail, "still running after 1s") {
		t.Errorf("got\n%s", report)
	}
}

func TestAgentWithoutAUsableTool(t *testing.T) {
	_, err := Drive(t.Context(), "agent", func(ctx context.Context, s Session) (int, error) {
		c := fake.Client{API: fake.Chat, BaseURL: s.URL, Tools: []fake.Tool{{Name: "weather"}}}
		_, _, err := c.Send(ctx, []fake.Message{fake.Say(fake.User, s.Task)})
		return 0, err
	}, Options{Dir: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "no shell or read tool (its tools: weather)") {
		t.Errorf("got %v", err)
	}
}

func TestFindReader(t *testing.T) {
	tool := func(name, schema string) fake.Tool { return fake.Tool{Name: name, Schema: jsontext.Value(schema)} }
	read := tool("Read", `{"properties":{"file_path":{"type":"string"},"limit":{"type":["integer","null"]}},"required":["file_path","limit"]}`)
	for _, tc := range []struct {
		tools []fake.Tool
		want  fake.Invocation
	}{
		{[]fake.Tool{tool("write_file", `{"properties":{"path":{}}}`), read}, fake.Invocation{Name: "Read", Arguments: `{"file_path":"/a b'c","limit":null}`}},
		{
			[]fake.Tool{read, tool("bash", `{"properties":{"command":{"type":"string"},"why":{"type":"string"}},"required":["command","why"]}`)},
			fake.Invocation{Name: "bash", Arguments: `{"command":"cat '/a b'\\''c'","why":"Read the next part"}`},
		},
		{[]fake.Tool{tool("shell", `{"properties":{"command":{"type":"array"}}}`)}, fake.Invocation{Name: "shell", Arguments: `{"command":["cat","/a b'c"]}`}},
		{[]fake.Tool{{Name: "exec", Freeform: true}}, fake.Invocation{Name: "exec", Arguments: `text((await tools.exec_command({"cmd":"cat '/a b'\\''c'"})).output)`}},
	} {
		if diff := cmp.Diff(tc.want, findReader(tc.tools)("/a b'c")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAgentGetsNoRealKey(t *testing.T) {
	env := Session{URL: "http://fake"}.environ([]string{"PATH=/bin", "GROQ_API_KEY=secret", "ANTHROPIC_AUTH_TOKEN=secret", "OPENAI_API_KEY=secret"})
	if strings.Contains(strings.Join(env, " "), "secret") || !slices.Contains(env, "PATH=/bin") {
		t.Errorf("environment: %q", env)
	}
}

// TestNotes has the agent play pleat's part: it asks for notes, and puts them in a record.
func TestNotes(t *testing.T) {
	for name, tc := range map[string]struct {
		system, kept string
		cached, used Status
	}{
		"as pleat does":  {"", "%s", Pass, Pass},
		"another prompt": {"Write notes.", "%s", Fail, Pass},
		"thrown away":    {"", "%.0sdigests", Pass, Fail},
	} {
		for _, api := range fake.APIs {
			agent := testAgent{Client: fake.Client{API: api}, compact: func(ctx context.Context, a *testAgent) {
				writer := a.Client
				writer.System += tc.system
				answered := slices.Clone(a.history[:len(a.history)-2])
				notes, _, _ := writer.Send(ctx, append(answered, fake.Say(fake.User, noteCue+". Write notes.")))
				record := fake.Message{Role: fake.User, Blocks: []fake.Block{
					{Text: Task}, {Text: trace.RecordOpen},
					{Text: fmt.Sprintf(tc.kept, notes.Text()) + a.lastRound()[0].Calls()[0].ID + trace.RecordClose},
				}}
				a.history = append([]fake.Message{record}, a.lastRound()...)
			}}
			report := drive(t, agent.run, Options{Windows: 2})
			if run := report.Run; run.Notes < 2 || run.Notes != run.Refolds || run.PartsRead != run.Parts ||
				report.Result(NotesCached).Status != tc.cached || report.Result(NotesUsed).Status != tc.used {
				t.Errorf("%s, %s: got %+v\n%s", name, api, run, report)
			}
		}
	}
}
