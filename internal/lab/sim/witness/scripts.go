package witness

import (
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// The labels that take several steps.
const (
	TieredFlawSavedByRetry Label = "tiered_flaw_saved_by_retry"
	CutSurvivedCrash       Label = "cut_survived_crash"
	EarlierCutApplied      Label = "earlier_cut_applied"
	ModelSwitchedAndBack   Label = "model_switched_and_back"
	FailedCallResent       Label = "failed_call_resent"
)

// A script fixes the notable calls with which a run begins.
type script struct {
	label   Label
	subject trace.Subject
	steps   []step
}

// A step is an input, and what has to be observed.
type step struct {
	input   trace.Trigger
	action  want[trace.Action]
	verdict want[fake.Verdict]
}

// A want is Any, which is its zero value, or exactly one value.
type want[T comparable] struct {
	exact bool
	value T
}

func exactly[T comparable](value T) want[T] { return want[T]{true, value} }

func (w want[T]) met(value T) bool { return !w.exact || w.value == value }

var (
	anyAction want[trace.Action]
	accepted  = exactly(fake.Accepted)
	folded    = exactly(trace.Folded)
	refold    = step{trace.Growth, exactly(trace.Refolded), accepted}
)

var scripts = [...]script{
	{TieredFlawSavedByRetry, trace.Tiered, []step{
		{trace.Growth, exactly(trace.Unchanged), exactly(fake.Overflow)},
		{trace.Retry, folded, accepted},
	}},
	{CutSurvivedCrash, trace.Pyramid, []step{
		refold,
		{trace.Trigger(trace.Crash), folded, accepted},
	}},
	{EarlierCutApplied, trace.Pyramid, []step{
		refold,
		refold,
		{trace.Trigger(trace.Rewind), folded, accepted},
		{trace.Trigger(trace.Crash), folded, accepted},
	}},
	{ModelSwitchedAndBack, trace.Pyramid, []step{
		refold,
		{trace.Trigger(trace.OtherModel), exactly(trace.Unchanged), accepted},
		{trace.Trigger(trace.OtherModel), anyAction, accepted},
	}},
	{FailedCallResent, trace.Pyramid, []step{
		{trace.Growth, anyAction, exactly(fake.Faulted)},
		{trace.Resend, anyAction, accepted},
	}},
}

// notable leaves out the calls that only make a conversation longer, of which a seed may choose any number.
func notable(r *trace.ProviderResult) bool {
	if r.Round > 0 {
		return false
	}
	return r.Trigger != trace.Growth || r.Action == trace.Refolded || r.Verdict != fake.Accepted
}

func (s *script) advance(cursor int, subject trace.Subject, r *trace.ProviderResult) int {
	if cursor == departed || cursor == len(s.steps) {
		return cursor
	}
	if next := s.steps[cursor]; subject != s.subject || next.input != r.Trigger || !next.action.met(r.Action) || !next.verdict.met(r.Verdict) {
		return departed
	}
	return cursor + 1
}
