package scenario

import (
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/loop"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

// failureScenarios are the ways in which compaction is known to fail in the field.
var failureScenarios = []*runner.Scenario{
	inLoop("pairing.no_cut_between_call_and_result", "Refolds fall among parallel calls and the user's turns.",
		labels{witness.Refolded}, func(p *plot) {
			for range 2 * roundsPerBudget {
				round := p.round()
				if round.Calls = between(p.r, 1, 4); oneIn(p.r, 4) {
					p.add(p.say())
				}
				p.add(loop.Work{Round: round})
			}
		}),
	inLoop("pairing.aborted_call", "The user interrupts calls, which never get a result.",
		labels{witness.CallUnanswered, witness.Refolded}, func(p *plot) {
			p.Lenient = true
			p.sprinkle(2*roundsPerBudget, between(p.r, 3, 9), same(loop.Abort{}))
		}),

	inLoop("size.result_larger_than_window", "A result, an argument or a request is several windows long.",
		labels{witness.Clipped}, func(p *plot) {
			p.work(p.r.IntN(roundsPerBudget))
			p.add(loop.Work{Round: stage.Round{Output: between(p.r, 2*p.size, 3*p.size)}})
			p.work(between(p.r, 1, 8))
			p.add(pick[loop.Step](p.r, loop.Work{Round: stage.Round{Arguments: 2 * p.size}}, loop.Say{Tokens: 2 * p.size}, loop.Work{Round: stage.Round{Calls: 3, Output: p.size}}))
			p.work(roundsPerBudget)
			p.add(loop.Recall{})
		}),
	inLoop("size.backlog_larger_than_summarizer_window", "An old session arrives whole, many times what the summarizer can read.",
		labels{witness.SummaryInputCut, witness.NodesMerged}, func(p *plot) {
			p.Summarizer, p.SummaryWindow, p.Wait = loop.Healthy, between(p.r, 300, 600), oneIn(p.r, 2)
			p.add(loop.Backlog{Rounds: between(p.r, 20, 50), Round: stage.Round{Output: p.size / 16}})
			p.add(loop.Backlog{Rounds: 2, Round: stage.Round{Output: 2 * p.SummaryWindow}})
			p.work(roundsPerBudget)
			p.settle()
		}),
	inLoop("size.switch_to_smaller_window", "The user changes to a model whose window the history has outgrown.",
		labels{witness.Refolded}, func(p *plot) {
			p.discover(2*p.size, between(p.r, 1500, p.size))
			p.work(between(p.r, roundsPerBudget*3/4, roundsPerBudget*3/2))
			p.add(loop.Switch{To: trace.OtherModel})
			p.work(8)
		}),
	inLoop("size.system_prompt_fills_window", "The system prompt leaves little room for anything else, or none.",
		labels{witness.RefusedTooLarge}, func(p *plot) {
			p.Scale, p.Prompt = 1, p.size-between(p.r, 300, 900)
			p.work(12)
			p.add(loop.Reprompt{Tokens: p.size + p.r.IntN(300)})
			p.work(2)
			p.add(loop.Reprompt{Tokens: 100})
			p.work(2)
		}),

	inLoop("counting.chinese_text", "Text without spaces is neither over the budget nor folded early.",
		labels{witness.Refolded}, func(p *plot) {
			for range 2 * roundsPerBudget {
				round := p.round()
				if round.Script = stage.Chinese; oneIn(p.r, 4) {
					p.add(loop.Say{Tokens: round.Output, Script: stage.Chinese})
				}
				p.add(loop.Work{Round: round})
			}
		}),
	inLoop("counting.screenshot_priced_as_image", "A picture that would fill the window as text changes nothing.",
		labels{witness.ImageSent}, func(p *plot) {
			p.work(p.r.IntN(4))
			p.add(loop.Screenshot{})
			p.work(between(p.r, 1, roundsPerBudget*3/2))
		}),
	inLoop("counting.usage_from_before_refold", "The refold's reply has no usage, so the last figure is that of the full view.",
		labels{witness.Refolded, witness.UsageMissing}, func(p *plot) {
			for range 2 {
				p.add(loop.Fault{Fault: fake.MissingUsage, AtRefold: true})
				p.fill()
				p.work(3)
			}
		}),

	inLoop("loss.task_stays_in_view", "One request is followed by nothing but calls.",
		labels{witness.NodesMerged}, func(p *plot) {
			if oneIn(p.r, 3) {
				p.Settings.Head = -1
			}
			p.work(200)
		}),
	inLoop("loss.head_nodes_and_tail_tile", "What one refold has kept, each later one keeps or covers.",
		labels{witness.Refolded}, func(p *plot) {
			p.Settings.MergeThreshold, p.Settings.LowWater = pick(p.r, 0, 2, 3), pick(p.r, 0, 0.3, 0.6)
			p.sprinkle(3*roundsPerBudget, between(p.r, 4, 20), p.say)
		}),
	inLoop("loss.user_rules_outlive_tool_output", "A rule and a pin are said once, long ago.",
		labels{witness.NodesMerged}, func(p *plot) {
			p.work(between(p.r, 1, 6))
			p.add(loop.Rule{}, loop.Rule{Pinned: true}, p.say())
			p.work(3 * roundsPerBudget)
		}),

	inLoop("summary.unfit_summaries_rejected", "The summarizer is late, says nothing, is cut off, refuses, or writes more than it read.",
		labels{witness.SummaryUnfit, witness.DigestInView}, func(p *plot) {
			p.Summarizer, p.Wait = pick(p.r, loop.Unfit...), oneIn(p.r, 3)
			p.sprinkle(2*roundsPerBudget, 12, func() loop.Step { return loop.Summarize{Behaviour: pick(p.r, loop.Unfit...)} })
			p.settle()
		}),
	inLoop("summary.framed_as_record", "Summaries try to close their frame and give an order.",
		labels{witness.SummaryInView}, func(p *plot) {
			p.Summarizer = loop.Forging
			p.fill()
			p.fill()
		}),

	inLoop("thinking.stale_dropped_later_kept", "Thinking from before a refold goes for good, and later thinking stays.",
		labels{witness.ThinkingStripped}, func(p *plot) {
			p.API, p.Thinks = pick(p.r, fake.Anthropic, fake.Responses), true
			p.sprinkle(2*roundsPerBudget, between(p.r, 3, 12), func() loop.Step { return pick[loop.Step](p.r, p.say(), p.say(), loop.Crash{}) })
		}),
	inLoop("thinking.model_switched_and_back", "A history is folded for one model, sent whole to a larger one, and comes back.",
		labels{witness.ModelSwitchedAndBack}, func(p *plot) {
			p.API, p.Thinks, p.Scale = fake.Anthropic, true, 1
			p.discover(p.size, 10*p.size)
			if p.fill(); oneIn(p.r, 2) {
				p.add(loop.Rewind{Requests: 1}) // Both models then answer one history, each from its own view.
			}
			for range 4 {
				p.add(loop.Switch{To: trace.OtherModel})
				p.work(between(p.r, 1, 10))
			}
		}),

	inLoop("rewriting.one_old_result_cleared_each_step", "The agent clears its oldest result at every step.",
		labels{witness.Rewritten, witness.Refolded}, func(p *plot) {
			p.work(roundsPerBudget * 3 / 2)
			p.sprinkle(roundsPerBudget, 1, same(loop.Rewrite{}))
			p.settle()
		}),
	inLoop("rewriting.results_cleared_across_replicas", "The agent clears or trims old results, and its two instances keep restarting.",
		labels{witness.Rewritten, witness.Refolded}, func(p *plot) {
			p.fill()
			every, step := 1, loop.Step(loop.Rewrite{})
			if oneIn(p.r, 2) {
				every, step = pick(p.r, 1, 15), loop.Shorten{}
			}
			for range 3 * roundsPerBudget / every {
				p.add(step)
				p.sprinkle(every, 1, p.elsewhere)
			}
			p.settle()
		}),
	inLoop("rewriting.notes_not_kept", "The agent ends each request with a note that it does not keep, and its two instances keep restarting.",
		labels{witness.Noted, witness.Refolded}, func(p *plot) {
			p.takeNotes()
			for range 3 {
				p.sprinkle(roundsPerBudget, 1, p.elsewhere)
				p.add(p.say())
			}
			p.settle()
		}),
	inLoop("rewriting.notes_under_all_faults", "The agent writes notes that it does not keep, while all else goes wrong.",
		labels{witness.Noted, witness.Refolded}, func(p *plot) {
			p.takeNotes()
			kinds := p.disturbances()
			p.sprinkle(3*roundsPerBudget, 3, func() loop.Step { return pick(p.r, kinds...)() })
			p.settle()
		}),
	inLoop("cache.view_only_grows_between_refolds", "The client moves its cache mark at each step, and the prefix stays.",
		labels{witness.CacheReadWhileFolded}, func(p *plot) {
			p.Cache, p.Dialect = true, fake.Vendor
			p.sprinkle(2*roundsPerBudget, 10, p.say)
		}),

	inLoop("concurrency.interleaved_same_opening", "Two conversations begin alike, and take turns.",
		labels{witness.Interleaved, witness.SummaryInView}, func(p *plot) {
			p.Summarizer = loop.Healthy
			p.sprinkle(4*roundsPerBudget, between(p.r, 1, 3), same(loop.Switch{To: trace.OtherConversation}))
		}),
	inLoop("concurrency.message_while_summary_stored", "The next request comes between a summary's making and its storing.",
		labels{witness.RequestWhilePublishing}, func(p *plot) {
			p.Summarizer, p.Named, p.Cache = loop.Healthy, oneIn(p.r, 2), false
			p.sprinkle(2*roundsPerBudget, 2, same(loop.Overtake{}))
			p.settle()
			p.add(loop.ReadBack{})
		}),

	inLoop("restart.rewind_and_resend", "The user rewinds to before the last refold, and pleat restarts.",
		labels{witness.EarlierCutApplied}, func(p *plot) {
			p.Windows[0] *= 2
			p.fill()
			p.fill()
			p.add(loop.Rewind{Requests: between(p.r, 4, 5)}, loop.Work{}, loop.Crash{})
			p.work(12)
		}),
	inLoop("recall.handle_days_later", "Handles are expanded after many refolds, a restart and a month.",
		labels{witness.ExpandedDaysLater, witness.CutSurvivedCrash}, func(p *plot) {
			p.Windows[0] *= 2
			p.fill()
			p.add(loop.Crash{})
			p.work(roundsPerBudget * 3 / 2)
			p.add(loop.Idle{Minutes: 30 * 24 * 60}, loop.Crash{}, loop.Recall{}, loop.ReadBack{})
		}),
	inLoop("proxy.upstream_fails_mid_stream", "The connection drops, or an error follows the 200.",
		labels{witness.StreamBroken, witness.FailedCallResent}, func(p *plot) {
			p.Stream = !oneIn(p.r, 4)
			p.sprinkle(roundsPerBudget*3/2, 4, func() loop.Step { return loop.Fault{Fault: pick(p.r, fake.BrokenStream, fake.StreamError)} })
		}),
}
