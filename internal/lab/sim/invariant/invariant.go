// Package invariant is the one auditor, of the scenarios, package sim, pleat sim --agent
// and pleat check. It judges a trace, one event at a time. The rules look at
// structure and never at prose, and they see nothing of pleat but its events.
package invariant

import (
	"errors"
	"fmt"

	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// A Rule is shown each event of one run, after the State has taken it in.
type Rule func(s *State, e trace.Event) error

// An Invariant makes its Rule anew for each run.
type Invariant struct {
	Name string
	New  func() Rule
}

// All lists the invariants of a scripted run. Of two that one event breaks, the earlier is reported.
var All = []Invariant{
	{"system_prompt_non_empty", stateless(systemPromptNonEmpty)},
	{"system_prompt_stable", systemPromptStable},
	{"provider_calls_have_system_prefix", on(providerCallsHaveSystemPrefix)},
	{"system_messages_not_sent_to_pre_step", on(systemMessagesNotSentToPreStep)},
	{"tool_call_ids_preserved", toolCallIDsPreserved},
	{"hook_results_checked", on(hookResultsChecked)},

	{"small_effective_context_fails_open", stateless(smallEffectiveContextFailsOpen)},
	{"actual_tokens_select_compaction_tier", stateless(actualTokensSelectCompactionTier)},
	{"emergency_compaction_exhaustion_uses_estimate", stateless(emergencyExhaustionUsesEstimate)},
	{"provider_payload_compacted_but_history_uncompacted", stateless(payloadCompactedButHistoryUncompacted)},

	{"fits", stateless(fits)},
	{"valid", on(valid)},
	{"lossless", on(lossless)},
	{"stable", on(stable)},
	{"prompt", stateless(prompt)},
	{"failed_view_leaves_work_queued", on(failedViewLeavesWorkQueued)},
	{"makes_progress", stateless(makesProgress)},

	{"nodes_tile_history", on(nodesTileHistory)},
	{"handles_last", handlesLast},
	{"folds_only_under_pressure", on(foldsOnlyUnderPressure)},
	{"cut_holds", cutHolds},
	{"fresh_thinking_kept", on(freshThinkingKept)},
	{"user_words_kept", on(userWordsKept)},
	{"nothing_foreign_in_view", on(nothingForeignInView)},
	{"record_framed", on(recordFramed)},
	{"summary_requests_bounded", on(summaryRequestsBounded)},
	{"summaries_made_once", on(summariesMadeOnce)},
	{"notes_repeat_a_view", on(notesRepeatAView)},
	{"storage_linear", on(storageLinear)},
	{"failures_reach_the_client", on(failuresReachTheClient)},

	{"recall_unseen", on(recallUnseen)},
	{"recall_answered", stateless(recallAnswered)},
	{"recall_in_scope", on(recallInScope)},
	{"recall_bounded", recallBounded},
	{"asides_put_back", on(asidesPutBack)},
	{"reply_spliced_whole", on(replySplicedWhole)},
	{"record_promises_truly", on(recordPromisesTruly)},

	{"system_md_materialized", stateless(systemMDMaterialized)},
	{"bad_launch_refused", on(badLaunchRefused)},
	{"environment_allowlisted", on(environmentAllowlisted)},
	{"sandbox_paths_readable_by_child", stateless(sandboxPathsReadableByChild)},
	{"sandbox_confines_child", stateless(sandboxConfinesChild)},
	{"exit_status_forwarded", on(exitStatusForwarded)},
	{"workspace_left_as_found", on(workspaceLeftAsFound)},
}

func stateless(rule Rule) func() Rule { return func() Rule { return rule } }

// on makes a rule of a check for one kind of event.
func on[E trace.Event](check func(*State, E) error) func() Rule {
	return stateless(func(s *State, e trace.Event) error {
		if e, ok := e.(E); ok {
			return check(s, e)
		}
		return nil
	})
}

// A Violation is a broken invariant.
type Violation struct {
	Invariant string `json:"invariant"`
	Detail    string `json:"detail"`
	// Doubtful is set if the requests alone cannot tell.
	Doubtful bool `json:"-"`
}

func (v *Violation) Error() string { return fmt.Sprintf("%s: %s", v.Invariant, v.Detail) }

// A Checker holds one run to some invariants.
type Checker struct {
	// Thorough has it go on after an event's first violation. The rules of [All] rely on those before them, and are not for that.
	Thorough bool

	state      State
	invariants []Invariant
	rules      []Rule
}

// NewChecker returns a Checker for a run that has yet to start.
func NewChecker(invariants []Invariant) *Checker {
	c := &Checker{invariants: invariants, rules: make([]Rule, len(invariants))}
	for i, invariant := range invariants {
		c.rules[i] = invariant.New()
	}
	return c
}

// Advance takes the next event, and returns the invariants that it breaks, in their order.
func (c *Checker) Advance(e trace.Event) (broken []*Violation) {
	c.state.advance(e)
	for i, rule := range c.rules {
		if err := rule(&c.state, e); err != nil {
			broken = append(broken, &Violation{c.invariants[i].Name, err.Error(), errors.As(err, new(doubt))})
			if !c.Thorough {
				break
			}
		}
	}
	return broken
}
