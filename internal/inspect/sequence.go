package inspect

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
)

// A sequence is the steps of one run. The store knows only each step's history
// and profile, which two replays of one file share even if their prompts differ.
type sequence []*engine.Step

// A choice describes a run, for the menu.
type choice struct {
	ID        ident.ID `json:"id"`
	Model     string   `json:"model"`
	Rehearsal bool     `json:"rehearsal"`
	Budget    int      `json:"budget"`
	Steps     int      `json:"steps"`
	// Began is in Unix milliseconds.
	Began int64 `json:"began"`
	// Profile stands for the model and its settings, and Prompt for the system prompt and tools.
	Profile ident.ID `json:"settings"`
	Prompt  ident.ID `json:"prompt"`
}

func (s sequence) last() *engine.Step { return s[len(s)-1] }

// id stays the same while the run grows.
func (s sequence) id() ident.ID {
	return ident.Sum("run", s[0].History[:], s[0].Profile[:], []byte(strconv.Itoa(s[0].Generation)))
}

func (s sequence) choice() choice {
	last := s.last()
	return choice{s.id(), last.Model, last.Rehearsal, last.Budget, len(s), s[0].At.UnixMilli(), last.Profile, promptOf(last)}
}

func promptOf(step *engine.Step) ident.ID {
	return ident.Sum("prompt", ident.Pack(step.Blobs[:step.Preamble]), ident.Pack(step.Lead))
}

// splitRuns sorts steps into runs, the one that went furthest first, and then the latest.
func splitRuns(steps []*engine.Step) (runs []sequence) {
	byProfile := map[ident.ID][]*engine.Step{}
	for _, step := range steps {
		byProfile[step.Profile] = append(byProfile[step.Profile], step)
	}
	for _, steps := range byProfile {
		runs = append(runs, splitProfile(steps)...)
	}
	slices.SortFunc(runs, func(a, b sequence) int {
		return cmp.Or(b.last().Length-a.last().Length, b.last().At.Compare(a.last().At), a.id().Compare(b.id()))
	})
	return runs
}

func splitProfile(steps []*engine.Step) (runs []sequence) {
	slices.SortFunc(steps, func(a, b *engine.Step) int {
		if a.History == b.History {
			return a.Generation - b.Generation
		}
		return cmp.Or(a.Length-b.Length, a.At.Compare(b.At), a.History.Compare(b.History))
	})
	shorter, late := 0, lateSteps(steps)
	for i, step := range steps {
		if i > 0 && steps[i-1].Length < step.Length {
			shorter = steps[i-1].Length
		}
		best := -1
		for n, s := range runs {
			if s.mayTake(step, late[i]) && (best < 0 || s.nearer(runs[best], step, shorter)) {
				best = n
			}
		}
		if best < 0 {
			runs = append(runs, sequence{step})
		} else {
			runs[best] = append(runs[best], step)
		}
	}
	if shorter == 0 {
		return runs
	}
	// One that has only the opening request went on in another conversation.
	return slices.DeleteFunc(runs, func(s sequence) bool { return s.last().Length == steps[0].Length })
}

// lateSteps tells for each of the sorted steps whether one that follows it was taken before it.
func lateSteps(steps []*engine.Step) []bool {
	late, earliest := make([]bool, len(steps)), steps[len(steps)-1].At
	for i, step := range slices.Backward(steps) {
		if late[i] = step.At.After(earliest); !late[i] {
			earliest = step.At
		}
	}
	return late
}

// mayTake reports whether a step can be the run's next. At the same history it must be a second
// try, which a late one is not, and an opening request with another prompt is another agent's.
func (s sequence) mayTake(step *engine.Step, late bool) bool {
	last := s.last()
	if last.History != step.History {
		return true
	}
	return !late && last.Generation+1 == step.Generation && (last.Length > s[0].Length || promptOf(last) == promptOf(step))
}

// nearer reports whether a step is likelier to follow s than other. The steps before it had the shorter length.
func (s sequence) nearer(other sequence, step *engine.Step, shorter int) bool {
	for _, fits := range []func(last *engine.Step) bool{
		func(last *engine.Step) bool { return last.Length >= shorter },
		func(last *engine.Step) bool { return promptOf(last) == promptOf(step) },
		func(last *engine.Step) bool { return !last.At.After(step.At) },
	} {
		if fits(s.last()) != fits(other.last()) {
			return fits(s.last())
		}
	}
	return s.last().At.After(other.last().At)
}
