package invariant

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// The names of the lenient invariants.
const (
	FitsWindow       = "fits_window"
	RequestsValid    = "requests_valid"
	ToolPairsIntact  = "tool_pairs_intact"
	SystemPromptKept = "system_prompt_kept"
	TaskKept         = "task_kept"
	ThinkingValid    = "thinking_valid"
	MakesProgress    = "makes_progress"
)

// StuckRepeats is how often in a row one request is sent before that counts as stuck.
const StuckRepeats = 4

// Lenient lists the invariants for a real agent, which unlike a scripted one
// may date its prompt, run subagents and have its task reworded by a summary.
func Lenient(window int) []Invariant {
	return []Invariant{
		{FitsWindow, on(func(s *State, e *trace.ProviderResult) error {
			if slices.ContainsFunc(e.Problems, isOverflow) {
				return fmt.Errorf("%d tokens for a window of %d", s.call.Tokens, window)
			}
			return nil
		})},
		{RequestsValid, never(fake.Malformed)},
		{ToolPairsIntact, never(fake.BrokenPair)},
		{SystemPromptKept, on(systemPromptKept)},
		{TaskKept, on(taskKept)},
		{ThinkingValid, never(fake.BadThinking, fake.StaleThinking)},
		{MakesProgress, notStuck},
	}
}

// A doubt is a rule's error where the requests alone cannot tell.
type doubt struct{ error }

// never wants no problem with one of those verdicts, tolerated or not.
func never(verdicts ...fake.Verdict) func() Rule {
	return on(func(_ *State, e *trace.ProviderResult) error {
		for _, p := range e.Problems {
			if slices.Contains(verdicts, p.Verdict) {
				return errors.New(p.Message)
			}
		}
		return nil
	})
}

func notStuck() Rule {
	var last uint64
	repeats := 0
	return func(_ *State, event trace.Event) error {
		e, ok := event.(*trace.ProviderCallPrepared)
		if !ok {
			return nil
		}
		var sum uint64
		for _, p := range trace.Parts(e.Request.Messages) {
			sum = trace.Chain(sum, p)
		}
		if sum != last {
			last, repeats = sum, 0
		}
		repeats++
		if repeats >= StuckRepeats {
			return fmt.Errorf("the same request was sent %d times in a row", repeats)
		}
		return nil
	}
}

func taskKept(s *State, e *trace.ProviderCallPrepared) error {
	if e.Aside {
		return nil
	}
	switch task := s.thread.Task; {
	case e.Request.Contains(task) || strings.Contains(string(e.System), task):
		return nil
	case s.thread.Summarized:
		return doubt{fmt.Errorf("only a summary stands for the user's request %.60q", task)}
	default:
		return fmt.Errorf("the user's request %.60q is gone", task)
	}
}

func systemPromptKept(s *State, e *trace.ProviderCallPrepared) error {
	if e.Aside {
		return nil
	}
	prompt := lines(string(s.thread.Prompt))
	if lost := missingLines(prompt, e.Request); 2*lost > len(prompt) {
		return fmt.Errorf("%d of the first system prompt's %d lines are gone", lost, len(prompt))
	}
	return nil
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// missingLines counts the lines of prompt that are in no system text of r.
func missingLines(prompt []string, r *fake.Request) (missing int) {
	present := map[string]bool{}
	for _, m := range append([]fake.Message{{Role: fake.System, Blocks: r.System}}, r.Messages...) {
		if m.Role == fake.System {
			for _, line := range lines(m.Text()) {
				present[undated(line)] = true
			}
		}
	}
	for _, line := range prompt {
		if !present[undated(line)] {
			missing++
		}
	}
	return missing
}

// undated drops digits, so that a line with a date or a counter in it stays the same line.
func undated(line string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, line)
}
