package witness

import (
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/tiered"
)

// The labels that one event earns.
const (
	Refolded               Label = "refolded"
	Clipped                Label = "clipped"
	SummaryInView          Label = "summary_in_view"
	DigestInView           Label = "digest_in_view"
	NodesMerged            Label = "nodes_merged"
	ThinkingStripped       Label = "thinking_stripped"
	ViewNotReady           Label = "view_not_ready"
	RefusedTooLarge        Label = "refused_too_large"
	ImageSent              Label = "image_sent"
	CacheReadWhileFolded   Label = "cache_read_while_folded"
	Retried                Label = "retried"
	StreamBroken           Label = "stream_broken"
	RateLimited            Label = "rate_limited"
	UsageMissing           Label = "usage_missing"
	CallUnanswered         Label = "call_unanswered"
	ToolDenied             Label = "tool_denied"
	StoreFailed            Label = "store_failed"
	WriteUnconfirmed       Label = "write_unconfirmed"
	SummaryUnfit           Label = "summary_unfit"
	NoteInContext          Label = "note_in_context"
	SummaryInputCut        Label = "summary_input_cut"
	ExpandedDaysLater      Label = "expanded_days_later"
	Rewritten              Label = "rewritten"
	Noted                  Label = "noted"
	Interleaved            Label = "interleaved"
	RequestWhilePublishing Label = "request_while_publishing"
	RoundAnswered          Label = "round_answered"
	CalledBeside           Label = "called_beside"
	CallRefused            Label = "call_refused"
	FactRecalled           Label = "fact_recalled"
	ReplyEndedForModel     Label = "reply_ended_for_model"
	LaterRoundFailed       Label = "later_round_failed"
	LaterRoundOverflowed   Label = "later_round_overflowed"
	InterruptedInRecall    Label = "interrupted_in_recall"
	ToolsRefused           Label = "tools_refused"
	PassagesAttached       Label = "passages_attached"
	HookCompacted          Label = "hook_compacted"
	HookRefused            Label = "hook_refused"
	TierLight              Label = "tier_light"
	TierHeavy              Label = "tier_heavy"
	TierEmergency          Label = "tier_emergency"
	TierLastResort         Label = "tier_last_resort"
	TierByActual           Label = "tier_by_actual"
	TierByEstimate         Label = "tier_by_estimate"
	FailedOpen             Label = "failed_open"
	Exhausted              Label = "exhausted"
	PromptCopiedIn         Label = "prompt_copied_in"
	PromptLeftInPlace      Label = "prompt_left_in_place"
	ProfileMirrored        Label = "profile_mirrored"
	LaunchRefused          Label = "launch_refused"
	ChildReadPrompt        Label = "child_read_prompt"
	ChildConfined          Label = "child_confined"
)

type sighting struct {
	label Label
	seen  func(trace.Event) bool
}

func sight[E trace.Event](label Label, seen func(E) bool) sighting {
	return sighting{label, func(event trace.Event) bool {
		e, ok := event.(E)
		return ok && seen(e)
	}}
}

var sightings = [...]sighting{
	sight(Refolded, func(e *trace.ViewPlanned) bool { return e.Refolded }),
	sight(Clipped, func(e *trace.ViewPlanned) bool { return e.Clipped > 0 }),
	sight(SummaryInView, func(e *trace.ViewPlanned) bool { return e.Summaries > 0 }),
	sight(DigestInView, func(e *trace.ViewPlanned) bool { return e.Digests > 0 }),
	sight(NodesMerged, func(e *trace.ViewPlanned) bool { return e.Depth > 1 }),
	sight(ThinkingStripped, func(e *trace.ViewPlanned) bool { return e.Stripped > 0 }),
	sight(ViewNotReady, func(e *trace.ViewFailed) bool { return e.Cause == trace.NotReady }),
	sight(RefusedTooLarge, func(e *trace.ViewFailed) bool { return e.Cause == trace.TooLarge }),
	sight(ImageSent, func(e *trace.ProviderCallPrepared) bool { return slices.ContainsFunc(e.Payload, isImage) }),
	sight(CacheReadWhileFolded, func(e *trace.ProviderResult) bool { return e.Action == trace.Folded && e.CacheRead > 0 }),
	sight(Retried, func(e *trace.ProviderResult) bool { return e.Trigger == trace.Retry && e.Verdict == fake.Accepted }),
	sight(StreamBroken, func(e *trace.ProviderResult) bool { return e.Fault == fake.BrokenStream || e.Fault == fake.StreamError }),
	sight(RateLimited, func(e *trace.ProviderResult) bool { return e.Fault == fake.RateLimited }),
	sight(UsageMissing, func(e *trace.ProviderResult) bool { return e.Fault == fake.MissingUsage }),
	sight(CallUnanswered, func(e *trace.ProviderResult) bool { return slices.ContainsFunc(e.Problems, isUnpaired) }),
	sight(ToolDenied, func(e *trace.ToolPolicyDecision) bool { return !e.Allowed }),
	sight(StoreFailed, func(e *trace.StoreFailed) bool { return !e.Written }),
	sight(WriteUnconfirmed, func(e *trace.StoreFailed) bool { return e.Written }),
	sight(SummaryUnfit, func(e *trace.SummaryRequested) bool { return e.Unfit }),
	sight(NoteInContext, func(e *trace.SummaryRequested) bool { return e.InContext }),
	sight(SummaryInputCut, func(e *trace.SummaryRequested) bool { return e.Tokens > e.Window*3/4 }),
	sight(ExpandedDaysLater, func(e *trace.HandleExpanded) bool { return e.Days > 1 && len(e.Parts) > 0 }),
	sight(Rewritten, func(e *trace.WorldChanged) bool { return e.Change == trace.Rewrite }),
	sight(Noted, func(e *trace.RequestSent) bool { return e.Noted }),
	sight(Interleaved, func(e *trace.WorldChanged) bool { return e.Change == trace.OtherConversation }),
	sight(RequestWhilePublishing, func(e *trace.WorldChanged) bool { return e.Change == trace.Publishing }),
	sight(RoundAnswered, func(e *trace.ProviderCallPrepared) bool { return e.Round > 0 }),
	sight(CalledBeside, func(e *trace.ProviderResult) bool { return callsBeside(e.Reply) }),
	sight(CallRefused, func(e *trace.ProviderCallPrepared) bool {
		return e.Round > 0 && !strings.Contains(lastText(e), trace.RecalledOpen)
	}),
	sight(FactRecalled, recallsFolded),
	sight(ReplyEndedForModel, func(e *trace.ProviderResult) bool { return e.Round == lastRound && len(e.Reply.Recalled()) > 0 }),
	sight(LaterRoundFailed, func(e *trace.ProviderResult) bool {
		return e.Round > 0 && e.Verdict == fake.Faulted && e.Fault != fake.FalseOverflow
	}),
	sight(LaterRoundOverflowed, func(e *trace.ProviderResult) bool { return e.Round > 0 && e.Fault == fake.FalseOverflow }),
	sight(InterruptedInRecall, func(e *trace.RequestEnded) bool { return e.Outcome == trace.Interrupted && e.Rounds > 1 }),
	sight(ToolsRefused, func(e *trace.ProviderResult) bool { return e.Verdict == fake.TooManyTools }),
	sight(PassagesAttached, func(e *trace.ProviderCallPrepared) bool { return !e.Offers && len(e.Payload.Recalled()) > 0 }),
	sight(HookCompacted, func(e *trace.PreStepCalled) bool { return e.Result != nil }),
	sight(HookRefused, func(e *trace.ViewFailed) bool { return e.Cause == trace.BadHook }),
	sight(TierLight, func(e *trace.PolicyDecided) bool { return e.Decision.Tier == tiered.Light }),
	sight(TierHeavy, func(e *trace.PolicyDecided) bool { return e.Decision.Tier == tiered.Heavy }),
	sight(TierEmergency, func(e *trace.PolicyDecided) bool { return e.Decision.Tier == tiered.Emergency }),
	sight(TierLastResort, func(e *trace.PolicyDecided) bool { return e.Decision.Keep == tiered.LastResortKeep }),
	sight(TierByActual, func(e *trace.PolicyDecided) bool {
		return e.Decision.Tier != tiered.None && e.Decision.Basis == tiered.ByActual
	}),
	sight(TierByEstimate, func(e *trace.PolicyDecided) bool {
		return e.Decision.Tier != tiered.None && e.Decision.Basis == tiered.ByEstimate
	}),
	sight(FailedOpen, func(e *trace.PolicyDecided) bool { return e.Decision.FailOpen }),
	sight(Exhausted, func(e *trace.ViewFailed) bool { return e.Cause == trace.Exhausted }),
	sight(PromptCopiedIn, func(e *trace.HarnessEnvPrepared) bool {
		return e.Refusal == "" && e.SystemMD != nil && !e.SystemMD.Inside
	}),
	sight(PromptLeftInPlace, func(e *trace.HarnessEnvPrepared) bool {
		return e.Refusal == "" && e.SystemMD != nil && e.SystemMD.Inside
	}),
	sight(ProfileMirrored, func(e *trace.HarnessEnvPrepared) bool {
		return e.Refusal == "" && e.Profile != nil && !e.Profile.Inside
	}),
	sight(LaunchRefused, func(e *trace.HarnessEnvPrepared) bool { return e.Refusal != "" }),
	sight(ChildReadPrompt, func(e *trace.ChildExited) bool { return e.Sights.SystemMD.Readable }),
	sight(ChildConfined, func(e *trace.ChildExited) bool { return !e.Sights.Secret }),
}

// lastRound is the one in which the model is told to answer.
const lastRound = 3

func callsBeside(reply trace.Transcript) bool {
	own := len(reply.Recalled())
	return own > 0 && own < len(reply.Only(fake.ToolCall))
}

func lastText(e *trace.ProviderCallPrepared) string { return e.Payload[len(e.Payload)-1].Text }

// recallsFolded reports whether a round's last result has a stamp that the view had lost.
func recallsFolded(e *trace.ProviderCallPrepared) bool {
	if e.Round == 0 {
		return false
	}
	view := e.Payload.WithoutRecalled()
	return slices.ContainsFunc(trace.Stamp.FindAllString(lastText(e), -1), func(stamp string) bool { return !view.Contains(stamp) })
}

func isImage(p trace.Part) bool      { return p.Kind == fake.Image }
func isUnpaired(p fake.Problem) bool { return p.Verdict == fake.BrokenPair }
