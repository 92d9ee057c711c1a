package engine

// These tests are about what stays in view when all around it is folded.

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

func items(raws ...string) (messages []*message.Message) {
	for _, raw := range raws {
		messages = append(messages, messagetest.Parse(raw))
	}
	return messages
}

func (a *agent) holds(m *message.Message) bool {
	return slices.ContainsFunc(a.last.Messages, func(shown *message.Message) bool { return shown.ID == m.ID })
}

func TestTheTaskStaysWhenTheAssistantSpokeFirst(t *testing.T) {
	for _, format := range formats {
		a := &agent{checker: newChecker(newRig(t, format, window, Config{}))}
		long := task + " " + a.prose(400)
		a.send(append([]*message.Message{messagetest.Assistant(format, "How can I help?")}, a.user(long)...))
		for range 10 {
			a.work(6, 200)
			if a.say("Go on."); !a.shows(long) {
				t.Fatalf("%v: the task is gone after %d refolds", format, a.refolds)
			}
		}
	}
}

func TestAShortTaskIsNotClippedForWhatCameWithIt(t *testing.T) {
	a := &agent{checker: newChecker(newRig(t, dialect.Chat, window, Config{}))}
	var opening []*message.Message
	for range 9 {
		opening = append(opening, a.user(a.prose(window/4))...)
	}
	short := task + " " + a.prose(window/10)
	a.send(append(opening, a.user(short)...))
	if a.work(20, 200); !a.shows(short) {
		t.Errorf("the task was clipped: %v", a.last.Plan)
	}
}

func TestTheRecordYieldsBeforeTheUsersWords(t *testing.T) {
	r := newRig(t, dialect.Chat, window, Config{})
	short := task + " " + r.prose(300)
	history := slices.Concat([]*message.Message{messagetest.System(dialect.Chat, summaryOf(window-520))}, r.user(short))
	for range 20 {
		history = append(history, r.toolRound("", r.prose(900))...)
	}
	if view := r.view(history); !strings.Contains(textOf(view.Messages), short) {
		t.Errorf("the task was clipped: %v", view.Plan)
	}
}

func TestACallStaysUntilItsLateResultIsFolded(t *testing.T) {
	a := newAgent(newRig(t, dialect.Responses, window, Config{}))
	// Together these calls are several windows, so none may stay for good.
	for i := range 12 {
		pair := items(
			fmt.Sprintf(`{"type":"function_call","call_id":"job%d","name":"build","arguments":"{\"note\":\"%s\"}","async":true}`, i, summaryOf(500)),
			fmt.Sprintf(`{"type":"function_call_output","call_id":"job%d","output":"built"}`, i))
		a.send(append(pair[:1:1], a.user("Meanwhile, read on.")...))
		a.work(25, 200)
		a.send(pair[1:])
		if a.work(25, 200); a.holds(pair[0]) || a.holds(pair[1]) {
			t.Fatalf("job %d is still in view: %v", i, a.last.Plan)
		}
	}
}

func TestCallsThatAreNeverAnsweredDoNotFillTheView(t *testing.T) {
	a := newAgent(newRig(t, dialect.Responses, window, Config{}))
	for i := range 300 {
		call := items(fmt.Sprintf(`{"type":"function_call","call_id":"job%d","name":"build","arguments":"{\"note\":\"%s\"}"}`, i, summaryOf(30)))
		a.send(append(call, a.user("Next.")...))
	}
	if carried := len(a.last.Layout.Cut.Carried); carried == 0 || carried > window/8/30 {
		t.Errorf("%d open calls are carried", carried)
	}
}

func TestOnlyTheLatestListOfAServersToolsStays(t *testing.T) {
	a := newAgent(newRig(t, dialect.Responses, window, Config{}))
	list := func(server string, i int) []*message.Message {
		return items(fmt.Sprintf(`{"type":"mcp_list_tools","id":"l%d","server_label":%q,"tools":[{"name":"find","description":%q}]}`, i, server, summaryOf(300)))
	}
	a.send(append(list("docs", 0), a.user("Go on.")...))
	for i := range 20 {
		a.send(append(list("tickets", i), a.user("Go on.")...))
		a.work(3, 200)
	}
	if a.work(30, 200); !a.holds(list("docs", 0)[0]) || !a.holds(list("tickets", 19)[0]) || a.holds(list("tickets", 18)[0]) {
		t.Errorf("want each server's last list alone; carried %v", a.last.Layout.Cut.Carried)
	}
}

func TestALongRequestIsNotRewrittenAtEachRefold(t *testing.T) {
	inEachFormat(t, func(t *testing.T, a *agent) {
		a.work(3, 200)
		request := "Now do this. " + a.prose(window/5)
		a.say(request)
		for range 4 {
			a.workUntilRefold()
		}
		before := a.last
		a.workUntilRefold()
		if shared, _ := fold.SharedTokens(before.Messages, a.last.Messages); shared < window/5 || !a.shows(request) {
			t.Errorf("only %d tokens stayed in the cache; the request is shown: %v", shared, a.shows(request))
		}
		a.say("Now something else.")
		if a.workUntilRefold(); a.shows(request) || a.shows("just before this record") {
			t.Error("the request outlived the next one")
		}
	})
}

func TestALongRequestEndsAtOneBeforeACompactionBlock(t *testing.T) {
	a := newAgent(newRig(t, dialect.Anthropic, window, Config{}))
	a.work(3, 200)
	old, next := "Now do this. "+a.prose(window/8), "Now something else."
	a.send(slices.Concat([]*message.Message{messagetest.Assistant(dialect.Anthropic, "Done so far.")}, a.user(old), a.user("And be brief.")))
	for a.last.Layout.Cut == nil || a.last.Layout.Cut.Ahead == 0 {
		a.workUntilRefold()
	}
	a.say(next)
	history := append(slices.Clone(a.history), messagetest.Compaction(dialect.Anthropic, "So far, so good."))
	for range 30 {
		history = append(history, a.toolRound("", a.prose(200))...)
	}
	view := a.view(history)
	if text := textOf(view.Messages); !view.Refolded || strings.Contains(text, old) || !strings.Contains(text, next) {
		t.Errorf("want a refold that carries the later request alone: %v", view.Plan)
	}
}

func TestAChangeOfEffortFollowsTheCarriedSystemMessages(t *testing.T) {
	f := dialect.Anthropic
	r := newRig(t, f, window, Config{})
	history := append(r.user(task), messagetest.System(f, "Be brief."), messagetest.Effort("high"), messagetest.Assistant(f, "I will."))
	for range 20 {
		history = append(history, r.user(r.prose(window/10))...)
	}
	low := messagetest.Effort("low")
	history = append(append(history, low), r.user("Go on.")...)
	view := r.view(history).Messages
	if got := roles(view); !strings.HasSuffix(got, "USSS") || view[len(view)-1].ID != low.ID {
		t.Errorf("got %s; want the system messages behind the user's, with the latest effort last", got)
	}
}

func TestParticipantsKeepTheirOwnWords(t *testing.T) {
	a := &agent{checker: newChecker(newRig(t, dialect.Chat, window, Config{}))}
	said := items(`{"role":"user","name":"planner","content":"Port the importer."}`, `{"role":"user","name":"tester","content":"Cover the edge cases."}`)
	a.send(said[:1])
	a.work(3, 200)
	a.send([]*message.Message{messagetest.Assistant(dialect.Chat, "Done so far."), said[1]})
	if a.work(40, 200); !a.holds(said[0]) || !a.holds(said[1]) {
		t.Errorf("want each message under its own name in %s", message.AppendArray(nil, a.last.Messages[:3]))
	}
}

func TestPlainTextThatTurnsOutToBeAnthropics(t *testing.T) {
	a := newAgent(newRig(t, message.Unknown, window, Config{}))
	for a.refolds == 0 {
		a.say(a.prose(200))
	}
	a.request.Format = dialect.Anthropic
	if a.work(1, 10); !a.last.Refolded {
		t.Error("the record changed its form without a refold")
	}
}

func TestAConversationHasSharedMessagesInItsOwnForm(t *testing.T) {
	r := newRig(t, message.Unknown, window, Config{})
	must(r.Append(t.Context(), "first", items(`{"role":"user","content":[{"type":"input_text","text":"Hello"}]}`)))
	r.view(items(`{"role":"user","content":[{"type":"text","text":"Again","cache_control":{"type":"ephemeral"}}]}`))
	must(r.Append(t.Context(), "second", items(`{"role":"user","content":"Hello"}`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"c2ln"},{"type":"text","text":"Hi"}]}`, `{"role":"user","content":"Again"}`)))
	r.restart()
	view := string(message.AppendArray(nil, must(r.View(t.Context(), "second", r.request)).Messages))
	if strings.Contains(view, "input_text") || strings.Contains(view, "cache_control") {
		t.Errorf("another conversation's form shows in %s", view)
	}
}
