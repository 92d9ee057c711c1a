package loop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

const (
	task     = "Port the importer to the new schema."
	toolName = "shell"
	// toolTokens is about what the tool's definition takes.
	toolTokens = 30
	// maxTries and retryDelay are the agent's own answer to an error that may pass.
	maxTries   = 4
	retryDelay = 30 * time.Second
)

// An agent resends its whole history at each step, and knows nothing of pleat.
type agent struct {
	prompt       string
	promptTokens int
	model        int
	// It works on the first of its conversations.
	conversations [2]*conversation
	totals        trace.LoopTotalsUpdated
	// appended counts the blocks that it has added to a history or replaced in one.
	appended int
	// body is that of its last request.
	body []byte
	// trigger is what the next provider call comes after.
	trigger trace.Trigger
}

type conversation struct {
	// mark is in its tool results, and in no other's.
	mark   string
	client fake.Client
	moment
	// earlier holds the moment of each request that was answered.
	earlier  []moment
	rewrites int
}

// A moment is what a rewind returns to.
type moment struct {
	history []fake.Message
	// request is how the user's latest begins, and kept how each pin and rule does.
	request   string
	kept      []string
	pinTokens int
	lastInput int
	stamps    []string
}

func (w *world) newConversation(mark string) *conversation {
	c := &conversation{
		mark: mark, moment: moment{history: []fake.Message{fake.Say(fake.User, task)}, request: task},
		client: fake.Client{API: w.API, Tools: []fake.Tool{{Name: toolName}}, Stream: w.Stream, Cache: w.Cache, MaxOutput: maxOutputTokens},
	}
	c.client.ToolsAsItem = w.ToolsAsItem && w.API == fake.Responses
	if w.Toolless {
		c.client.Tools = nil
	}
	return c
}

func (w *world) conversation() *conversation { return w.conversations[0] }

func (w *world) buildPrompt(tokens int) {
	w.prompt = "You are a careful engineer. " + stage.Prose.Text(w.rand, tokens)
	w.promptTokens = fake.Count(w.prompt)
	w.run.Emit(&trace.SystemPromptBuilt{Prompt: trace.Text(w.prompt)})
}

func (w *world) add(messages ...fake.Message) {
	c := w.conversation()
	c.history = append(c.history, messages...)
	for _, m := range messages {
		w.appended += len(m.Blocks)
	}
}

// rewrote numbers a replaced block across conversations: they share a task, so one may be compared with the other.
func (w *world) rewrote(c *conversation) {
	c.rewrites = max(w.conversations[0].rewrites, w.conversations[1].rewrites) + 1
	w.appended++
}

// ask sends the history until the model has given that reply, and adds it. It reports whether that came about.
func (w *world) ask(reply fake.Reply) (fake.Message, bool) {
	c, look := w.conversation(), w.takeLook()
	for try := 1; w.err == nil && w.run.Violation == nil; try++ {
		w.reply, w.flight = reply, flight{look: look}
		message, usage, err := w.send(c)
		if err == nil {
			c.earlier, c.lastInput = append(c.earlier, c.moment), usage.Input
			w.add(message)
			w.total(usage)
			return message, true
		}
		refusal, refused := errors.AsType[*fake.Error](err)
		if try == maxTries || refused && refusal.Status == http.StatusBadRequest || w.keepInterrupted() {
			break
		}
		look = w.lookAgain(look)
		w.stage.Clock.Advance(retryDelay)
		w.trigger = trace.Resend
	}
	return fake.Message{}, false
}

func (w *world) total(usage fake.Usage) {
	t := &w.totals
	t.Replies, t.LastInput = t.Replies+1, usage.Input
	t.Input, t.CacheRead, t.Output = t.Input+usage.Input, t.CacheRead+usage.CacheRead, t.Output+usage.Output
	w.run.Emit(new(*t))
}

// send makes one request.
func (w *world) send(c *conversation) (reply fake.Message, usage fake.Usage, err error) {
	c.client.Model, c.client.System = w.modelName(w.model), w.prompt
	w.body = c.client.AppendBody(w.body[:0], w.withNote(c.history))
	ctx, hangUp := context.WithCancel(w.ctx)
	defer hangUp()
	w.hangUp = hangUp
	request, unmade := c.client.RequestWith(ctx, w.body)
	read, unread := w.stage.Read(w.API, w.body)
	if err := errors.Join(unmade, unread); err != nil {
		w.fail(fmt.Errorf("the scripted agent's request: %w", err))
		return reply, usage, err
	}
	w.run.Steps++
	w.run.Emit(w.describe(c, read))

	w.store.restored = 0
	end := &trace.RequestEnded{Outcome: trace.Answered}
	reply, err = w.exchange(request, end)
	end.Reply, end.Rounds, end.Restored = len(end.Got), w.round, w.store.restored
	switch {
	case err == nil:
	case w.interrupted:
		end.Outcome = trace.Interrupted
	case w.instance().view == nil:
		end.Outcome, end.Error = trace.Refused, err.Error()
	default:
		end.Outcome, end.Error = trace.Failed, err.Error()
	}
	w.run.Emit(end)
	w.trigger = trace.Growth
	if w.store.dead {
		w.store.dead = false
		Crash{}.play(w)
	}
	return reply, end.Usage, err
}

// exchange returns the reply to a request as the agent keeps it, and notes in end what arrived.
func (w *world) exchange(request *http.Request, end *trace.RequestEnded) (fake.Message, error) {
	response, err := w.instance().transport.RoundTrip(request)
	if err != nil {
		return fake.Message{}, err
	}
	body, err := w.receive(response)
	end.Body = string(body)
	if w.interrupted {
		err = errInterrupted
	}
	if err != nil {
		return fake.Message{}, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	reply, usage, err := w.API.ReadReply(response)
	if err != nil {
		return reply, err
	}
	if w.look != (Look{}) {
		if malformed := w.API.CheckForm(body, w.Stream); malformed != nil {
			end.Malformed = malformed.Error()
		}
	}
	end.Got, end.Usage = trace.Parts([]fake.Message{reply}), usage
	reply = w.kept(reply)
	end.Held, err = w.held(reply)
	return reply, err
}

func (w *world) describe(c *conversation, read *fake.Request) *trace.RequestSent {
	e := &trace.RequestSent{
		Model: c.client.Model, History: trace.Flatten(read.Messages), Budget: w.Budget, LastInput: c.lastInput,
		Unfoldable: int(w.Scale * float64(w.promptTokens+toolTokens+c.pinTokens)), Rewrites: c.rewrites, Noted: w.Note != "", Scale: w.Scale, Waits: w.Wait,
		MustNot: []string{w.conversations[1].mark, unfitMark}, Recall: w.Recall, Stamps: c.stamps,
	}
	if w.Budget == 0 && w.TellsWindow() {
		e.Window, e.Budget = w.Windows[w.model], w.Windows[w.model]-maxOutputTokens
	}
	if !w.Hooked {
		e.Must = append(slices.Clip(c.kept), c.request)
	}
	if w.Settings.Head >= 0 {
		e.Must = append(e.Must, task)
	}
	return e
}

// work plays one round: a reply with calls, and their results.
func (w *world) work(round stage.Round, denied bool) {
	reply, ok := w.ask(round.Reply(w.rand, toolName, w.Thinks))
	if !ok {
		return
	}
	if len(reply.Calls()) == 0 {
		w.say(goOn(w.rand), "")
		return
	}
	w.add(fake.Results(reply, func(call fake.Block) string {
		w.run.Emit(&trace.ToolPolicyDecision{CallID: call.ID, Allowed: !denied})
		result := &trace.ToolResultAppended{CallID: call.ID, Stderr: "the user did not allow this", ExitCode: 1}
		if !denied {
			result = round.Run(w.rand, call.ID)
		}
		w.run.Emit(result)
		return w.shown(result)
	}))
	const longestToolRun = 20 * time.Second
	w.pass(time.Duration(w.rand.Int64N(int64(longestToolRun))))
}

// goOn is what the user says when a reply has ended before its work.
func goOn(r *rand.Rand) string { return fmt.Sprint("Go on with part ", r.Uint32(), ".") }

// shown is how the agent puts a tool's result to the model.
func (w *world) shown(result *trace.ToolResultAppended) string {
	text := w.conversation().mark + " "
	if w.Recall {
		text += w.stamp() + " "
	}
	text += string(result.Stdout)
	if result.ExitCode != 0 {
		text += fmt.Sprintf("\n%s\nexit code %d", result.Stderr, result.ExitCode)
	}
	return text
}

// converse has the model end its turn, and the user answer with a text and any other blocks.
func (w *world) converse(start, rest string, others ...fake.Block) bool {
	reply := fake.Reply{Text: fmt.Sprint("Part ", w.rand.Uint32(), " is done.")}
	if w.Thinks {
		reply.Thinking = "Time to report."
	}
	_, ok := w.ask(reply)
	if ok {
		w.say(start, rest, others...)
	}
	return ok
}

func (w *world) say(start, rest string, others ...fake.Block) {
	w.conversation().request = start
	w.add(fake.Message{Role: fake.User, Blocks: append([]fake.Block{{Text: start + rest}}, others...)})
}
