package main

import "github.com/pleat/pleat/internal/lab/mutate"

// A fault is a mutant, with a scenario that shows it and the invariant that it breaks there.
type fault struct {
	name, invariant, scenario string
	mutant                    mutate.Mutant
}

func in(file, old, faulty string) mutate.Mutant {
	return mutate.Mutant{File: "internal/" + file, Old: old, New: faulty}
}

const (
	leadFirst = `v.Messages = slices.Concat(s.lead, v.Messages)`
	lastRound = `r.done == maxRounds || room < 0`
)

var faults = []fault{
	// The loop.
	{"a view loses the system prompt", "system_prompt_non_empty", "counting.usage_from_before_refold",
		in("engine/step.go", leadFirst, ``)},
	{"a view has the system prompt twice", "system_prompt_stable", "counting.usage_from_before_refold",
		in("engine/step.go", leadFirst, `v.Messages = slices.Concat(s.lead, s.lead, v.Messages)`)},
	{"the system prompt follows the view", "provider_calls_have_system_prefix", "counting.usage_from_before_refold",
		in("engine/step.go", leadFirst, `v.Messages = slices.Concat(v.Messages, s.lead)`)},
	{"a hook is shown system messages", "system_messages_not_sent_to_pre_step", "compaction.system_messages_hidden_from_compactors",
		in("engine/hook.go", `HookRequest{Messages: withoutSystem(body)`, `HookRequest{Messages: slices.Clone(body)`)},
	{"a hook may part a call from its result", "hook_results_checked", "compaction.system_messages_hidden_from_compactors",
		in("engine/hook.go", `range message.Faults(restored)`, `range message.Faults(history)`)},
	{"a broken reply becomes an empty 200", "failures_reach_the_client", "proxy.upstream_fails_mid_stream",
		in("relay/response.go", `return false, fmt.Errorf("read the reply: %w", arrived.err)`,
			`arrived.Raw, arrived.err = []byte("{}"), io.EOF`)},
	{"an overflow is not retried", "makes_progress", "compaction.provider_payload_vs_uncompacted_history_pressure",
		in("relay/recover.go", `l.count(FromOverflow) == maxOverflowRetries`, `l.count(FromOverflow) == 0`)},

	// The tiered policy.
	{"older results are dropped", "tool_call_ids_preserved", "compaction.tiers_start_at_their_thresholds",
		in("tiered/shorten.go", `payload[i] = messages[i].Replace(texts)`, `payload, _ = slices.Delete(payload, i, i+1), texts`)},
	{"the history is shortened in place", "provider_payload_compacted_but_history_uncompacted", "compaction.tiers_start_at_their_thresholds",
		in("tiered/shorten.go", `payload := slices.Clone(messages)`, `payload := messages`)},
	{"one result too few stays whole", "provider_payload_compacted_but_history_uncompacted", "compaction.actual_tokens_drive_next_step",
		in("tiered/shorten.go", `whole := d.Keep`, `whole := max(d.Keep-1, 0)`)},
	{"an empty effective window does not fail open", "small_effective_context_fails_open", "compaction.actual_tokens_small_context_fail_open",
		in("tiered/tiered.go", `in.Effective <= 0`, `in.Effective < 0`)},
	{"a tier starts just after its threshold", "actual_tokens_select_compaction_tier", "compaction.tiers_start_at_their_thresholds",
		in("tiered/tiered.go", `*100 >= float64(percent)`, `*100 > float64(percent)`)},
	{"pleat's own count is taken for the usage", "actual_tokens_select_compaction_tier", "compaction.actual_tokens_drive_next_step",
		in("engine/tiered.go", `return last.Outcome.Input, nil`, `return last.Tokens, nil`)},
	{"actual tokens exhaust an emergency", "emergency_compaction_exhaustion_uses_estimate", "compaction.emergency_exhaustion_estimate_gated",
		in("tiered/tiered.go", `!reaches(exhausted.Estimate, `, `!reaches(max(in.Actual, estimate), `)},

	// The planner.
	{"the system prompt is left out of the budget", "fits", "size.system_prompt_fills_window",
		in("fold/extend.go", `return in.Budget - in.Fixed`, `return in.Budget`)},
	{"the provider's usage is not learned from", "fits", "counting.chinese_text",
		in("relay/call.go", `outcome.Usage = engine.Usage(usage)`, ``)},
	{"a cut may fall inside a round", "valid", "pairing.no_cut_between_call_and_result",
		in("fold/history.go", `message.Rounds(h.from(from))`, `Span{0, h.Len() - from}.indexes()`)},
	{"a refold keeps stale thinking", "valid", "thinking.stale_dropped_later_kept",
		in("fold/draft.go", `l = l.Strip(in.History, 0)`, ``)},
	{"thinking from another model's view is kept", "valid", "thinking.model_switched_and_back",
		in("fold/thinking.go", `s.Basis != basis || `, `basis != basis || `)},
	{"no thinking is kept behind a cut", "fresh_thinking_kept", "thinking.stale_dropped_later_kept",
		in("fold/thinking.go", `!l.stale(last) && in.stillBound(`, `l.Raw() && !l.stale(last) && in.stillBound(`)},
	{"the tail starts one message late", "lossless", "loss.head_nodes_and_tail_tile",
		in("fold/render.go", `n >= joined {`, `n >= joined && (n > 0 || l.Cut == nil) {`)},
	{"a merge has its members backwards", "nodes_tile_history", "loss.head_nodes_and_tail_tile",
		in("fold/pyramid.go", `append(merged.Members, part.ID)`, `slices.Insert(merged.Members, 0, part.ID)`)},
	{"merges are made on cadence only", "failed_view_leaves_work_queued", "pyramid.tight_budget_never_wedges",
		in("fold/pyramid.go", `groups = p.demand(frontier, tokens)`, ``)},
	{"a view is refolded when it is half full", "folds_only_under_pressure", "cache.view_only_grows_between_refolds",
		in("fold/extend.go", `l.measure(h, room) <= room`, `l.measure(h, room) <= room/2`)},
	{"pins are folded away", "user_words_kept", "loss.user_rules_outlive_tool_output",
		in("fold/request.go", `len(in.Settings.Pins) == 0`, `true`)},
	{"the latest request is not carried", "user_words_kept", "loss.user_rules_outlive_tool_output",
		in("fold/keep.go", `k.Requests = append(in.supersede(k.Requests, i), i)`, `k.Requests = nil`)},
	{"a summary can close the record", "record_framed", "summary.framed_as_record",
		in("record/frame.go", `defuse(strings.TrimSpace(text))`, `strings.TrimSpace(text)`)},
	{"a node is keyed by its place", "nothing_foreign_in_view", "concurrency.interleaved_same_opening",
		in("fold/chunk.go", `ident.Sum("chunk", ident.Pack(members))`, `ident.Sum("chunk", []byte{byte(s.From), byte(s.To)})`)},
	{"a node is keyed by the history's length too", "summaries_made_once", "concurrency.message_while_summary_stored",
		in("fold/chunk.go", `ident.Sum("chunk", ident.Pack(members))`, `ident.Sum("chunk", ident.Pack(members), []byte{byte(h.Len())})`)},

	// The engine, summaries and recall.
	{"a step forgets which thinking it dropped", "stable", "thinking.stale_dropped_later_kept",
		in("engine/commit.go", `Stale: v.Layout.Stale, Sent:`, `Sent:`)},
	{"every refold waits for its summaries", "prompt", "size.backlog_larger_than_summarizer_window",
		in("engine/pyramid.go", `wait := p.wait && `, `wait := `)},
	{"each step stores the old messages again", "prompt", "cache.view_only_grows_between_refolds",
		in("engine/commit.go", `for i := base.length; i < h.Len()`, `for i := h.Offset; i < h.Len()`)},
	{"a rewritten history is stored whole", "storage_linear", "rewriting.one_old_result_cleared_each_step",
		in("engine/follow.go", `if p.base.id != a.id() && `, `if false && `)},
	{"a note that was dropped makes a new conversation", "cut_holds", "rewriting.notes_not_kept",
		in("line/line.go", `case CanBeNote(m) && c.Notes < maxNotes:`, `case false:`)},
	{"clearing a folded result ends the cut", "cut_holds", "rewriting.results_cleared_across_replicas",
		in("engine/follow.go", `case !shortened:`, `case !shortened || i > 0:`)},
	{"thinking outlives the note before it", "valid", "rewriting.notes_not_kept",
		in("engine/follow.go", `p.edited = shown[0]`, ``)},
	{"a note's request lacks pleat's tools", "notes_repeat_a_view", "pyramid.notes_written_in_context",
		in("relay/summaries.go", `fold.Layout{Tools: shown.Tools}`, `fold.Layout{}`)},
	{"no summary is ever demanded", "makes_progress", "concurrency.message_while_summary_stored",
		in("engine/step.go", `summaries.Demand(w.demands, w.summaryTokens)`, ``)},
	{"a summary that was cut off is accepted", "nothing_foreign_in_view", "summary.unfit_summaries_rejected",
		in("produce/work.go", "if err != nil {\n\t\treturn classify(err)", "if err != nil && !errors.Is(err, ErrCutOff) {\n\t\treturn classify(err)")},
	{"the summarizer gets a whole chunk", "summary_requests_bounded", "size.backlog_larger_than_summarizer_window",
		in("produce/work.go", `read := readMerge`, `inputTokens *= 100; read := readMerge`)},
	{"a merge expands to its first member only", "handles_last", "recall.handle_days_later",
		in("recall/target.go", `i < len(members) && err == nil`, `i < 1 && err == nil`)},

	// Recall in the request path.
	{"pleat's calls are streamed to the agent", "recall_unseen", "recall.calls_alone_and_beside",
		in("splice/stream.go", `b.decided, b.hidden = true, hidden`, `b.decided, b.hidden = true, false`)},
	{"half of a later part reaches the agent", "recall_unseen", "recall.later_round_fails",
		in("splice/splice.go", `f.Stage != api.Final && r.altered`, `false`)},
	{"calls beside the agent's get no result", "recall_answered", "recall.calls_alone_and_beside",
		in("relay/rounds.go", `r.addResults(r.results(ctx, part.Calls, max(r.spare/2, tools.DefaultTokens)))`, ``)},
	{"a reply ends after one round", "recall_answered", "recall.calls_alone_and_beside",
		in("relay/rounds.go", lastRound, `r.done == 1 || room < 0`)},
	{"a reply has any number of rounds", "recall_bounded", "recall.calls_alone_and_beside",
		in("relay/rounds.go", lastRound, `room < 0`)},
	{"each round has the whole output cap", "recall_bounded", "recall.calls_alone_and_beside",
		in("relay/rounds.go", `settings.OutputCap-output`, `settings.OutputCap`)},
	{"a refusal of the tools is forgotten", "recall_bounded", "recall.back_end_refuses_tools",
		in("relay/offer.go", `x.t.quirks.Remember(x.modelKey(), x.lessons.quirks)`, ``)},
	{"results may take a whole budget", "fits", "recall.calls_alone_and_beside",
		in("relay/rounds.go", `spare: first.view.Spare`, `spare: first.view.Budget`)},
	{"a handle leads out of its history", "recall_in_scope", "recall.stays_in_its_history",
		in("recall/tools/tools.go", `case c.byHandle:`, `case c.handle != "":`)},
	{"an aside is not put back", "asides_put_back", "recall.agent_rewrites_replies",
		in("engine/aside.go", `p.step == nil || reply.From == reply.To`, `true || reply.From == reply.To`)},
	{"the cache mark stays behind a round", "asides_put_back", "recall.calls_alone_and_beside",
		in("dialect/cache.go", `view[last.message].Unmarked(), marked`, `view[last.message], marked.Unmarked()`)},
	{"an aside keeps ids that the agent has changed", "valid", "recall.agent_rewrites_replies",
		in("engine/aside.go", `renamed(said, shown.CallIDs)`, `said`)},
	{"a whole reply loses its earlier words", "reply_spliced_whole", "recall.calls_alone_and_beside",
		in("splice/splice.go", `r.shown = r.Shown(p)`, `r.shown = p.Shown`)},
	{"the agent hears of the last round's output only", "reply_spliced_whole", "recall.calls_alone_and_beside",
		in("splice/splice.go", `usage.Output += r.output`, ``)},
	{"the record promises tools that were refused", "record_promises_truly", "recall.back_end_refuses_tools",
		in("engine/offer.go", `return s.Recall.Without`, `return record.RecallOffered`)},

	// The launcher.
	{"a copied prompt is trimmed", "system_md_materialized", "harness.external_system_md_materialized",
		in("launch/files.go", `0o600, prompt}`, `0o600, bytes.TrimSpace(prompt)}`)},
	{"a prompt in the workspace is copied", "system_md_materialized", "harness.workspace_system_md_not_rewritten",
		in("launch/files.go", `if !within(p.Workspace, source) {`, `if true {`)},
	{"a sibling of the workspace passes for a part of it", "system_md_materialized", "harness.external_system_md_materialized",
		in("launch/launch.go", `filepath.IsLocal(relative)`, `(filepath.IsLocal(relative) || strings.HasPrefix(path, folder))`)},
	{"a prompt from outside is not copied", "sandbox_paths_readable_by_child", "harness.system_md_forwarded_to_child_env",
		in("launch/files.go", `p.Files = append(p.Files, File{path, source, 0o600, prompt})`, ``)},
	{"an empty prompt is let through", "bad_launch_refused", "harness.missing_system_md_fails_loudly",
		in("launch/files.go", `len(bytes.Trim(prompt, "\ufeff \t\r\n")) == 0`, `len(prompt) == 0`)},
	{"--env takes each name for a prefix", "environment_allowlisted", "harness.external_system_md_materialized",
		in("launch/env.go", `wild && strings.HasPrefix(name, prefix)`, `(wild || prefix != "") && strings.HasPrefix(name, prefix)`)},
	{"the sandbox opens the workspace's parent", "sandbox_confines_child", "harness.external_system_md_materialized",
		in("launch/sandbox.go", `[]string{p.Workspace}`, `[]string{filepath.Dir(p.Workspace)}`)},
	{"every failing status becomes 1", "exit_status_forwarded", "harness.system_md_forwarded_to_child_env",
		in("launch/run.go", `cmd.ProcessState.ExitCode()`, `min(cmd.ProcessState.ExitCode(), 1)`)},
	{"the copies are left behind", "workspace_left_as_found", "harness.external_system_md_materialized",
		in("launch/files.go", `errors.Join(removeAll(workspace, scratch), workspace.Close())`, `workspace.Close()`)},
}
