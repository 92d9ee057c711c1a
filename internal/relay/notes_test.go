package relay

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/summarize"
)

const (
	noteBudget  = 16_000
	noteOpening = "This message is from pleat"
)

// A noter is an agent whose own model writes its summaries, in virtual time.
type noter struct {
	*agenttest.Agent
	t        *testing.T
	store    store.Store
	provider *fake.Provider
	clock    *produce.Manual
	config   engine.Config
	budget   int
	// write answers a request for a note. Those so far are numbered from 1.
	write func(n int) fake.Reply
	// script is for the agent's next calls.
	script          []fake.Reply
	notes, excerpts int
	refolds         int
}

// written finds what stands for folded messages.
var written = regexp.MustCompile(`(note|merge|state)_\d|<pleat-digest \S+`)

func fullNote(n int) fake.Reply {
	filler := strings.Repeat(" and so on", 200)
	return fake.Reply{Thinking: "Notes.", Text: fmt.Sprintf("<notes>note_%d%s</notes>\n<merged>merge_%[1]d%[2]s</merged>\n<state>state_%[1]d</state>", n, filler)}
}

func newNoter(t *testing.T, api fake.API, stream bool) *noter {
	n := &noter{t: t, store: memory.New(), clock: produce.NewManual(time.Now()), budget: noteBudget, write: fullNote}
	n.provider = fake.New(fake.Config{Window: 2 * noteBudget, Model: func(r *fake.Request) fake.Reply {
		switch {
		case r.Contains(noteOpening):
			n.notes++
			return n.write(n.notes)
		case len(n.script) > 0:
			reply := n.script[0]
			n.script = n.script[1:]
			return reply
		case len(r.Tools) == 0:
			n.excerpts++
			return fake.Reply{Text: "An excerpt was read."}
		}
		return agenttest.Model(r)
	}})
	n.Agent = agenttest.NewAgent("ada", api, baseURL, nil)
	n.Stream, n.ResultLines = stream, 60
	n.restart()
	return n
}

func (n *noter) restart() {
	n.config.Now, n.config.Produce.Driver = n.clock.Now, n.clock
	summarizers, _ := summarize.New(summarize.Config{Model: summarize.SameModel})
	n.Transport = New(newEngine(n.t, n.store, n.config), Config{Base: n.provider, Budget: n.budget, Recall: recall.New(n.store), Summarizer: summarizers.For})
}

// step takes one, lets the work that it demands end, and returns the agent's call.
func (n *noter) step() *fake.Call {
	n.t.Helper()
	n.Run(n.t, 1)
	call := lastCall(n.provider)
	if n.Header.Get(ActionHeader) == string(Refolded) {
		n.refolds++
	}
	n.clock.Drain()
	return call
}

func (n *noter) untilRefold() *fake.Call {
	n.t.Helper()
	for before := n.refolds; ; {
		if call := n.step(); n.refolds > before {
			return call
		}
	}
}

func (n *noter) untilNote() {
	n.t.Helper()
	for before := n.notes; n.notes == before; {
		n.step()
	}
}

func (n *noter) records() (all store.Records) {
	if err := n.store.Dump(n.t.Context(), func(r *store.Records) error {
		all.Nodes, all.Calls = append(all.Nodes, r.Nodes...), append(all.Calls, r.Calls...)
		return nil
	}); err != nil {
		n.t.Fatal(err)
	}
	return all
}

// fromTheCache fails unless each note read all from the cache but its instruction and the newest round.
func (n *noter) fromTheCache() {
	n.t.Helper()
	for _, c := range n.provider.Calls() {
		if c.Contains(noteOpening) && (c.Usage.Input-c.Usage.CacheRead > 1200 || c.Stream != n.Stream) {
			n.t.Errorf("call %d for a note has the usage %+v, and stream=%t", c.N, c.Usage, c.Stream)
		}
	}
	flawless(n.t, n.provider, 0)
}

func TestEachRefoldTakesOneNoteFromTheCache(t *testing.T) {
	eachMode(t, func(t *testing.T, api fake.API, stream bool) {
		n := newNoter(t, api, stream)
		merged := false
		for i := 1; i <= 8; i++ {
			n.untilNote()
			n.restart()
			view := n.untilRefold()
			if !view.Contains(fmt.Sprint("note_", i)) || !view.Contains(fmt.Sprint("state_", i)) || view.Contains(fmt.Sprint("state_", i-1)) || view.Contains("pleat-digest") {
				t.Fatalf("refold %d does not rest on its note alone: %q", i, written.FindAllString(fmt.Sprint(view.Messages), -1))
			}
			merged = merged || view.Contains(fmt.Sprint("merge_", i))
		}
		if n.notes != 8 || n.excerpts != 0 || !merged {
			t.Errorf("%d notes and %d excerpts for 8 refolds; merged: %t", n.notes, n.excerpts, merged)
		}
		n.fromTheCache()
		billed := slices.DeleteFunc(n.records().Calls, func(c store.Call) bool { return c.Purpose != store.Summary })
		if len(billed) != 8 || billed[0].Outcome.CacheRead == 0 || billed[0].Outcome.Output == 0 {
			t.Errorf("the calls recorded are %+v", billed)
		}
	})
}

func TestANoteRepeatsAViewWithItsAsides(t *testing.T) {
	missing := fake.Invocation{Name: search.Name, Arguments: `{"query":"quince"}`}
	eachMode(t, func(t *testing.T, api fake.API, stream bool) {
		for name, script := range map[string][]fake.Reply{
			"alone": {says("One.", missing), says("Two.", read)}, "beside": {says("One.", missing, read)},
		} {
			for _, leap := range []bool{false, true} {
				n := newNoter(t, api, stream)
				n.untilRefold()
				for before := n.notes; n.notes == before; {
					n.script = script
					if input := n.step().Usage.Input; leap && input > noteBudget*6/10 {
						n.ResultLines, leap = n.ResultLines*6, false
					}
				}
				note := lastCall(n.provider)
				if !note.Contains(noteOpening) || !note.Contains("<pleat-recalled>") || len(note.Tools) != len(n.provider.Calls()[0].Tools)+2 {
					t.Errorf("%s: the note's request lacks an aside, or pleat's tools", name)
				}
				n.ResultLines = 60
				n.fromTheCache()
			}
		}
	})
}

func TestANoteThatCallsPleatsToolIsRejected(t *testing.T) {
	eachMode(t, func(t *testing.T, api fake.API, stream bool) {
		n := newNoter(t, api, stream)
		n.untilRefold()
		n.write = func(i int) fake.Reply {
			reply := fullNote(i)
			reply.Calls = []fake.Invocation{search}
			return reply
		}
		if view := n.untilRefold(); n.notes < 2 || view.Contains("note_2") || view.Contains("state_2") {
			t.Errorf("after %d notes the view has %q", n.notes, written.FindAllString(fmt.Sprint(view.Messages), -1))
		}
		if slices.ContainsFunc(n.provider.Calls(), func(c *fake.Call) bool { return c.Contains("<pleat-recalled>") }) {
			t.Error("the call was answered")
		}
	})
}

func TestAViewThatLeapsOverTheMarkRepeatsTheRequestBefore(t *testing.T) {
	eachMode(t, func(t *testing.T, api fake.API, wait bool) {
		n := newNoter(t, api, false)
		n.config.Wait = wait
		n.restart()
		for input := 0; input < noteBudget/2; {
			input = n.step().Usage.Input
		}
		n.ResultLines *= 8
		n.step()
		n.ResultLines /= 8
		if view := n.untilRefold(); n.notes != 1 || view.Contains("note_1") != wait {
			t.Fatalf("%d notes; in view: %t", n.notes, view.Contains("note_1"))
		}
		if !n.untilRefold().Contains("note_1") {
			t.Error("a late note never came into view")
		}
		n.fromTheCache()
		if billed := slices.ContainsFunc(n.records().Calls, func(c store.Call) bool { return c.Purpose == store.Summary }); !billed {
			t.Error("no call was recorded")
		}
	})
}

func TestANoteBelongsToItsHistory(t *testing.T) {
	n := newNoter(t, fake.Chat, false)
	n.untilNote()
	noted := n.History

	// The branch shares every chunk that the note stands for, but not the last round that its writer saw.
	n.History = slices.Clone(noted[:len(noted)-4])
	n.History = append(n.History, fake.Say(fake.Assistant, "Shall I go on?"), fake.Say(fake.User, "Take another way."))
	n.clock.Advance(time.Hour)
	if view := n.untilRefold(); view.Contains("note_1") || !view.Contains("note_2") {
		t.Error("the branch does not have its own note alone")
	}

	conversations, err := n.store.Conversations(t.Context())
	if err != nil || len(conversations) != 2 {
		t.Fatal(conversations, err)
	}
	if _, err := n.store.Forget(t.Context(), conversations[1:]); err != nil {
		t.Fatal(err)
	}
	var summaries []string
	for _, node := range n.records().Nodes {
		summaries = append(summaries, node.Summary)
	}
	kept := strings.Join(summaries, "\n")
	if strings.Contains(kept, "_1") || !strings.Contains(kept, "note_2") {
		t.Errorf("the store has %q", written.FindAllString(kept, -1))
	}
}

func TestNotesOutlastAChangeOfBudget(t *testing.T) {
	for _, budget := range []int{noteBudget * 3 / 4, noteBudget * 5 / 4} {
		n := newNoter(t, fake.Chat, false)
		n.untilRefold()
		n.untilRefold()
		n.budget, n.config.Settings.Summary = budget, 200
		n.restart()
		if view := n.step(); !view.Contains("note_1") || !view.Contains("note_2") {
			t.Errorf("the notes are gone at a budget of %d", budget)
		}
	}
}

func TestAModelThatWillNotWriteNotesGetsExcerpts(t *testing.T) {
	eachMode(t, func(t *testing.T, api fake.API, stream bool) {
		n := newNoter(t, api, stream)
		n.write = func(int) fake.Reply {
			return fake.Reply{Text: "One more file was to be read.", Calls: []fake.Invocation{read}}
		}
		for range 3 {
			n.untilRefold()
			n.clock.Advance(time.Hour)
		}
		if view := n.untilRefold(); n.notes > 6 || !view.Contains("An excerpt was read.") || view.Contains("One more file was") {
			t.Errorf("%d calls for notes, and %d for excerpts", n.notes, n.excerpts)
		}
	})
}

func TestWhichRequestsAreRepeated(t *testing.T) {
	const geminiPath, list = "/v1beta/models/m:generateContent", `[{"role":"user","content":"Hello."}]`
	hello := map[string]string{
		"/v1/messages": `"messages":` + list, "/v1/chat/completions": `"messages":` + list, "/v1/responses": `"input":` + list,
		geminiPath: `"contents":[{"parts":[{"text":"Hello."}]}]`,
	}
	for _, c := range []struct {
		path, fields string
		want         bool
	}{
		{"/v1/messages", `"tool_choice":{"type":"none"},"tools":[{"name":"a"},{"type":"web_search_20250305"}]`, true},
		{"/v1/messages", `"tool_choice":{"type":"any"}`, false},
		{"/v1/messages", `"tools":[{"type":"code_execution_20250825"}]`, false},
		{"/v1/messages", `"mcp_servers":[{}]`, false},
		{"/v1/messages", `"output_config":{"format":{"type":"json_schema"}}`, false},
		{"/v1/chat/completions", `"tool_choice":"auto","tools":[{"type":"function"}]`, true},
		{"/v1/chat/completions", `"tool_choice":{"type":"function"}`, false},
		{"/v1/chat/completions", `"response_format":{"type":"json_object"}`, false},
		{"/v1/chat/completions", `"n":2`, false},
		{"/v1/responses", `"tools":[{"type":"shell"},{"type":"custom"}]`, true},
		{"/v1/responses", `"tools":[{"type":"shell","environment":{"type":"container_auto"}}]`, false},
		{"/v1/responses", `"tools":[{"type":"mcp"}]`, false},
		{"/v1/responses", `"background":true`, false},
		{geminiPath, `"toolConfig":{"functionCallingConfig":{"mode":"NONE"}},"tools":[{"function_declarations":[{}]},{"googleSearch":{}}]`, true},
		{geminiPath, `"toolConfig":{"functionCallingConfig":{"mode":"ANY"}}`, false},
		{geminiPath, `"tools":[{"urlContext":{},"codeExecution":{}}]`, false},
		{geminiPath, `"tools":[{"mcp_servers":[{}]}]`, false},
		{geminiPath, `"generationConfig":{"responseMimeType":"application/json"}`, false},
		{geminiPath, `"generationConfig":{"responseModalities":["TEXT","IMAGE"]}`, false},
		{geminiPath, `"generation_config":{"candidate_count":2}`, false},
	} {
		got := !c.want
		transport := newTransport(t, Config{Base: echo, Budget: noteBudget, Summarizer: func(caller summarize.Caller) produce.Summarizer {
			got = caller.Repeatable()
			return nil
		}})
		do(t, transport, post(t, c.path, fmt.Sprintf(`{"model":"m",%s,%s}`, hello[c.path], c.fields)))
		if got != c.want {
			t.Errorf("%s: %t", c.fields, got)
		}
	}
}
