package invariant

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

func blank(t trace.Text) bool { return strings.TrimSpace(string(t)) == "" }

func systemPromptNonEmpty(_ *State, e trace.Event) error {
	switch e := e.(type) {
	case *trace.SystemPromptBuilt:
		if blank(e.Prompt) {
			return errors.New("the agent built an empty system prompt")
		}
	case *trace.ProviderCallPrepared:
		if !e.Aside && blank(e.System) {
			return fmt.Errorf("call %d has no system prompt", e.N)
		}
	}
	return nil
}

// systemPromptStable lets the prompt change only when the scenario says that it does.
func systemPromptStable() Rule {
	var last *trace.ProviderCallPrepared
	return func(_ *State, e trace.Event) error {
		switch e := e.(type) {
		case *trace.WorldChanged:
			if e.Change == trace.OtherPrompt {
				last = nil
			}
		case *trace.ProviderCallPrepared:
			if e.Aside {
				break
			}
			if last != nil && last.System != e.System {
				return fmt.Errorf("the system prompt of call %d is not that of call %d", e.N, last.N)
			}
			last = e
		}
		return nil
	}
}

func providerCallsHaveSystemPrefix(s *State, e *trace.ProviderCallPrepared) error {
	if !e.Aside && !strings.HasPrefix(string(e.System), string(s.prompt)) {
		return fmt.Errorf("call %d begins with %.40q, not with the system prompt %.40q", e.N, e.System, s.prompt)
	}
	return nil
}

func systemMessagesNotSentToPreStep(_ *State, e *trace.PreStepCalled) error {
	if e.System > 0 {
		return fmt.Errorf("%d of the %d messages that a hook got are system messages", e.System, e.Messages)
	}
	return nil
}

func hookResultsChecked(s *State, e *trace.ProviderCallPrepared) error {
	if s.hookUnsound {
		return fmt.Errorf("a hook failed or broke the conversation, and call %d went out all the same", e.N)
	}
	return nil
}

// toolCallIDsPreserved wants a payload's calls to be ones that were made, in
// their order. The tiered policy has to keep them all.
func toolCallIDsPreserved() Rule {
	var issued, last trace.Transcript
	return func(s *State, e trace.Event) error {
		switch e := e.(type) {
		case *trace.ProviderResult:
			if !s.call.Aside {
				issued, last = append(issued, e.Reply...), e.Reply
			}
		case *trace.RequestEnded:
			last = e.Held
		case *trace.ToolResultAppended:
			if !slices.ContainsFunc(last, func(p trace.Part) bool { return p.Kind == fake.ToolCall && p.ID == e.CallID }) {
				return fmt.Errorf("a result for %q, which the last reply did not call", e.CallID)
			}
		case *trace.ProviderCallPrepared:
			if s.request == nil {
				return idsWithin(e.Payload, issued, fake.ToolCall)
			}
			view := e.Payload.WithoutRecalled()
			err := errors.Join(idsWithin(view, s.history, fake.ToolCall), idsWithin(view, s.history, fake.ToolResult))
			if err == nil && s.subject == trace.Tiered {
				err = errors.Join(idsWithin(s.history, e.Payload, fake.ToolCall), idsWithin(s.history, e.Payload, fake.ToolResult))
			}
			return err
		}
		return nil
	}
}

// idsWithin wants the parts of one kind in some to be among those in all, in the same order.
func idsWithin(some, all trace.Transcript, kind fake.Kind) error {
	at := len(all)
	for _, p := range slices.Backward(some) {
		if p.Kind != kind {
			continue
		}
		for at--; at >= 0 && (all[at].Kind != kind || all[at].ID != p.ID); {
			at--
		}
		if at < 0 {
			return fmt.Errorf("the payload and the history differ over %v", p)
		}
	}
	return nil
}
