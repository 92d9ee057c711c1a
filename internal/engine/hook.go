package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/model"
)

// A Hook runs before each step. It returns nil to pass the conversation
// through, or a compacted one, which is then folded in the history's stead.
type Hook func(context.Context, HookRequest) ([]*message.Message, error)

// A HookRequest is the step that a hook is asked about.
type HookRequest struct {
	// Messages is the conversation without its system messages. The slice is the hook's own.
	Messages []*message.Message
	Format   message.Format
	Model    string
	// Tokens is the expected size of the whole request with those messages.
	Tokens, Budget int
}

// A HookError ends a step whose hook failed, or returned what cannot be sent.
type HookError struct {
	// Index is the hook's place in the list.
	Index int
	// Fault is what is wrong with the hook's conversation. If it is empty, Err is the hook's own error.
	Fault string
	Err   error
}

func (e *HookError) Error() string {
	if e.Fault == "" {
		return fmt.Sprintf("hook %d failed: %v", e.Index, e.Err)
	}
	return fmt.Sprintf("hook %d returned a conversation that cannot be sent: %s", e.Index, e.Fault)
}

func (e *HookError) Unwrap() error { return e.Err }

type faultError struct{ error }

// Fault marks err as a flaw in what a hook made, not as a failure to make it.
func Fault(err error) error { return faultError{err} }

// runHooks returns what the hooks, each in turn, make of the history behind the
// lead, or nil if that is the history itself.
func (e *Engine) runHooks(ctx context.Context, r Request, lead, body []*message.Message) ([]*message.Message, error) {
	if len(e.config.Hooks) == 0 || len(body) == 0 {
		return nil, nil
	}
	counter, err := e.models.Counter(ctx, r.Upstream, r.Model)
	if err != nil {
		return nil, err
	}
	sizing := counter.Sizing(r.Upstream, r.Budget, model.Call{}, e.config.Now())
	format, history := cmp.Or(r.Format, message.Detect(body)), body
	for i, hook := range e.config.Hooks {
		tokens := sizing.Tokens(message.Tokens(r.Preamble, lead, body))
		compacted, err := hook(ctx, HookRequest{Messages: withoutSystem(body), Format: format, Model: r.Model, Tokens: tokens, Budget: sizing.Budget})
		if fault, ok := errors.AsType[faultError](err); ok {
			return nil, &HookError{Index: i, Fault: fault.Error()}
		} else if err != nil {
			return nil, &HookError{Index: i, Err: err}
		}
		if compacted == nil || slices.EqualFunc(compacted, withoutSystem(body), sameMessage) {
			continue
		}
		restored, fault := accept(format, body, compacted)
		if fault != "" {
			return nil, &HookError{Index: i, Fault: fault}
		}
		body = restored
	}
	if slices.EqualFunc(body, history, sameMessage) {
		return nil, nil
	}
	return body, nil
}

func sameMessage(a, b *message.Message) bool { return a.ID == b.ID }

func withoutSystem(messages []*message.Message) []*message.Message {
	return slices.DeleteFunc(slices.Clone(messages), message.IsSystem)
}

// accept returns a compacted history with the system messages back in it, or what is wrong with it.
func accept(format message.Format, history, compacted []*message.Message) (restored []*message.Message, fault string) {
	if len(compacted) == 0 {
		return nil, "it is empty; return nil to pass the conversation through"
	}
	for i, m := range compacted {
		switch {
		case message.IsSystem(m):
			return nil, fmt.Sprintf("message %d is a system message; put a summary in a user message", i)
		case format != message.Unknown && m.Format != message.Unknown && m.Format != format:
			return nil, fmt.Sprintf("message %d is in the %s format and the conversation in the %s format", i, m.Format, format)
		}
	}
	if given := withoutSystem(history); compacted[len(compacted)-1].Role == message.Assistant && given[len(given)-1].Role != message.Assistant {
		return nil, "it ends with a reply, so the model has nothing to answer"
	}

	restored = restoreSystem(format, history, compacted)
	known := map[message.Fault]int{}
	for _, f := range message.Faults(history) {
		known[f]++
	}
	for _, f := range message.Faults(restored) {
		known[f]--
		if known[f] < 0 {
			return nil, fmt.Sprintf("%s; keep or drop a reply together with its thinking, calls and results", f)
		}
	}
	return restored, ""
}

// restoreSystem puts each system message of a history into the compacted one:
// before the message that it preceded if that is still there, and otherwise at
// the first place that its API allows behind the last survivor before it.
func restoreSystem(format message.Format, history, compacted []*message.Message) []*message.Message {
	if !slices.ContainsFunc(history, message.IsSystem) {
		return compacted
	}
	places := survivors(withoutSystem(history), compacted)
	due := map[int][]*message.Message{}
	next, behind := 0, 0
	for _, m := range history {
		switch {
		case !message.IsSystem(m):
			if places[next] >= 0 {
				behind = places[next] + 1
			}
			next++
		case next == len(places):
			due[len(compacted)] = append(due[len(compacted)], m)
		case places[next] >= 0:
			due[places[next]] = append(due[places[next]], m)
		case !m.Has(message.Passing):
			due[behind] = append(due[behind], m)
		}
	}

	var restored, waiting []*message.Message
	rounds := message.Rounds(compacted)
	for i, m := range compacted {
		waiting = append(waiting, due[i]...)
		_, between := slices.BinarySearch(rounds, i)
		if i > 0 && between && (!format.Placement().SystemBeforeReply || compacted[i-1].Role == message.User && m.Role == message.Assistant) {
			restored, waiting = append(restored, waiting...), nil
		}
		restored = append(restored, m)
	}
	return slices.Concat(restored, waiting, due[len(compacted)])
}

// survivors returns the place in compacted of each given message, or -1. Beyond
// a common start it matches from the end, since hooks keep what is newest.
func survivors(given, compacted []*message.Message) []int {
	places := slices.Repeat([]int{-1}, len(given))
	common := commonStart(given, compacted)
	for i := range common {
		places[i] = i
	}
	indexes := map[ident.ID][]int{}
	for i := common; i < len(given); i++ {
		indexes[given[i].ID] = append(indexes[given[i].ID], i)
	}
	end := len(given)
	for place := len(compacted) - 1; place >= common; place-- {
		equal := indexes[compacted[place].ID]
		if n, _ := slices.BinarySearch(equal, end); n > 0 {
			end = equal[n-1]
			places[end] = place
		}
	}
	return places
}

func commonStart(a, b []*message.Message) (n int) {
	for n < min(len(a), len(b)) && sameMessage(a[n], b[n]) {
		n++
	}
	return n
}
