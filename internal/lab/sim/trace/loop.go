package trace

import (
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/tiered"
)

// SystemPromptBuilt is the prompt that the agent means to send from now on.
type SystemPromptBuilt struct {
	Prompt Text `json:"prompt"`
}

// A Change is something that happens between an agent's requests.
type Change string

// The changes.
const (
	Crash             Change = "crash"
	OtherInstance     Change = "other_instance"
	Rewind            Change = "rewind"
	Rewrite           Change = "rewrite"
	OtherModel        Change = "other_model"
	OtherConversation Change = "other_conversation"
	OtherPrompt       Change = "other_prompt"
	// Publishing is the moment between the making of a summary and its storing.
	Publishing Change = "publishing"
	// Calm is the end of all faults. From then on every request has to succeed.
	Calm Change = "calm"
)

// WorldChanged records a Change.
type WorldChanged struct {
	Change Change `json:"change"`
}

// RequestSent is the agent's request, before pleat has seen it.
type RequestSent struct {
	Model   string     `json:"model"`
	History Transcript `json:"history"`
	// Budget is what pleat was told or can ask the provider, or else 0.
	Budget int `json:"budget,omitzero"`
	// Window is the model's, if the provider tells it, and LastInput the usage of the last reply, if it had any.
	Window    int `json:"window,omitzero"`
	LastInput int `json:"last_input,omitzero"`
	// Unfoldable is the size of the system prompt, the tools and the pins.
	Unfoldable int `json:"unfoldable"`
	// Rewrites is 0 until the agent replaces an old message of this conversation, and then changes with each.
	// No other conversation has the same number.
	Rewrites int `json:"rewrites,omitzero"`
	// Noted is set if the last part of the history is a note, or has one, that the agent does not keep.
	Noted bool `json:"noted,omitzero"`
	// Scale is what the provider multiplies its tokenizer's counts by.
	Scale float64 `json:"scale"`
	// Waits is set if the user has asked pleat to wait for summaries.
	Waits bool `json:"waits,omitzero"`
	// Must lists the user's words that the model has to see, and MustNot the
	// marks of other conversations and of unfit summaries.
	Must    []string `json:"-"`
	MustNot []string `json:"-"`
	// Recall is set if pleat may add its tools or passages, and Stamps lists all that this history has ever held.
	Recall bool     `json:"recall,omitzero"`
	Stamps []string `json:"-"`
}

// An Outcome is what the agent got for a request.
type Outcome string

// The outcomes.
const (
	Answered Outcome = "answered"
	// Refused is pleat's own answer, and Failed a provider's error or a broken reply.
	Refused Outcome = "refused"
	Failed  Outcome = "failed"
	// Interrupted is for a request that the agent gave up, or whose pleat was killed.
	Interrupted Outcome = "interrupted"
)

// RequestEnded follows each RequestSent.
type RequestEnded struct {
	Outcome Outcome `json:"outcome"`
	Error   string  `json:"error,omitzero"`
	// Reply is the number of blocks that the agent read.
	Reply int `json:"reply,omitzero"`
	// Restored counts the messages that pleat handed to a store that had them.
	Restored int `json:"restored,omitzero"`
	// Rounds counts the replies that the provider gave.
	Rounds int `json:"rounds,omitzero"`
	// Body is all of the response that arrived, and Malformed says how a reply's form is not its API's.
	Body      string `json:"-"`
	Malformed string `json:"malformed,omitzero"`
	// Got is the reply as the agent read it, with Usage, and Held as it keeps it.
	Got   Transcript `json:"-"`
	Usage fake.Usage `json:"-"`
	Held  Transcript `json:"-"`
}

// PreStepCalled is one call of a hook.
type PreStepCalled struct {
	Messages int `json:"messages"`
	// System counts the system messages among them.
	System   int    `json:"system"`
	Decision string `json:"decision"`
	// Unsound is set if the hook failed, or returned what cannot be sent.
	Unsound bool `json:"unsound,omitzero"`
	// Result is the conversation that the hook returned, if it is one that pleat has to use.
	Result Transcript `json:"result,omitzero"`
}

// ViewPlanned is pleat's account of a view.
type ViewPlanned struct {
	Tokens   int  `json:"tokens"`
	Budget   int  `json:"budget"`
	Refolded bool `json:"refolded,omitzero"`
	// Raw is set while nothing is folded or clipped.
	Raw      bool `json:"raw,omitzero"`
	Clipped  int  `json:"clipped,omitzero"`
	Stripped int  `json:"stripped,omitzero"`
	// Depth is the level of the deepest node. Summaries and Digests count the nodes.
	Depth     int    `json:"depth,omitzero"`
	Summaries int    `json:"summaries,omitzero"`
	Digests   int    `json:"digests,omitzero"`
	Plan      string `json:"plan,omitzero"`
}

// PolicyDecided is the tiered strategy's choice. If it is exhausted, ViewFailed comes instead.
type PolicyDecided struct {
	Decision tiered.Decision `json:"decision"`
}

// HistoryReadBack is the last request's history as pleat holds it afterwards.
type HistoryReadBack struct {
	History Transcript `json:"history"`
}

// A Cause is why there is no view.
type Cause string

// The causes.
const (
	TooLarge  Cause = "too_large"
	NotReady  Cause = "not_ready"
	Exhausted Cause = "exhausted"
	BadHook   Cause = "bad_hook"
	Other     Cause = "other"
)

// ViewFailed takes the place of ViewPlanned.
type ViewFailed struct {
	Cause Cause  `json:"cause"`
	Error string `json:"error"`
	// Needed, Fixed and Budget are the numbers of a refusal.
	Needed int `json:"needed,omitzero"`
	Fixed  int `json:"fixed,omitzero"`
	Budget int `json:"budget,omitzero"`
	// Pending counts the summaries that are queued or in flight.
	Pending int `json:"pending"`
}

// StoreFailed is an error that the simulation put in place of the store's answer.
type StoreFailed struct {
	Operation string `json:"operation"`
	// Written is set if the write was made all the same.
	Written bool `json:"written,omitzero"`
}

// HandleExpanded is what pleat gives for a handle.
type HandleExpanded struct {
	Handle string     `json:"handle"`
	Parts  Transcript `json:"parts"`
	Error  string     `json:"error,omitzero"`
	// Days is how long ago the model was first shown it.
	Days int `json:"days,omitzero"`
}

// ProviderCallPrepared is a request as it reaches the provider.
type ProviderCallPrepared struct {
	N       int        `json:"n"`
	Model   string     `json:"model"`
	System  Text       `json:"system"`
	Payload Transcript `json:"payload"`
	Handles []Handle   `json:"-"`
	// Tokens is the provider's count of all the input.
	Tokens int `json:"tokens"`
	// Aside marks a request without tools, such as one for a summary.
	Aside bool `json:"aside,omitzero"`
	// Offers is set if it has pleat's tools. Round counts the replies that pleat has answered itself for this request.
	Offers bool `json:"offers,omitzero"`
	Round  int  `json:"round,omitzero"`
	// Request is all that the provider read.
	Request *fake.Request `json:"-"`
}

// OfCall returns the two events that record a provider's call.
func OfCall(c *fake.Call, aside bool) (*ProviderCallPrepared, *ProviderResult) {
	call := &ProviderCallPrepared{
		N: c.N, Model: c.Model, System: Text(c.SystemPrompt()), Payload: Flatten(c.Messages),
		Tokens: c.Usage.Input, Aside: aside, Offers: OffersRecall(c.Request), Request: c.Request,
	}
	return call, &ProviderResult{
		N: c.N, Verdict: c.Verdict, Fault: c.Fault, Problems: c.Problems, Status: c.Status,
		CacheRead: c.Usage.CacheRead, Output: c.Usage.Output, Reply: Flatten([]fake.Message{c.Reply}),
	}
}

// An Action is what pleat did to make a payload.
type Action string

// The actions. An Unchanged payload may still have lost stale thinking.
const (
	Unchanged Action = "unchanged"
	Folded    Action = "folded"
	Refolded  Action = "refolded"
)

// A Trigger says what led to a provider call: a Change, or one of these.
type Trigger string

// The triggers that are no Change.
const (
	// Growth is an ordinary step, Retry pleat's next attempt, and Resend the agent's.
	Growth Trigger = ""
	Retry  Trigger = "retry"
	Resend Trigger = "resend"
	// Recalled is pleat's answer to its own calls.
	Recalled Trigger = "recalled"
)

// ProviderResult is the provider's judgement of a call.
type ProviderResult struct {
	N       int          `json:"n"`
	Round   int          `json:"round,omitzero"`
	Trigger Trigger      `json:"trigger,omitzero"`
	Action  Action       `json:"action,omitzero"`
	Verdict fake.Verdict `json:"verdict"`
	Fault   fake.Fault   `json:"fault,omitzero"`
	// Problems includes those that were tolerated.
	Problems  []fake.Problem `json:"problems,omitempty"`
	Status    int            `json:"status"`
	CacheRead int            `json:"cache_read"`
	Output    int            `json:"-"`
	Reply     Transcript     `json:"reply,omitzero"`
}

// ToolPolicyDecision says whether the agent lets a call run.
type ToolPolicyDecision struct {
	CallID  string `json:"call_id"`
	Allowed bool   `json:"allowed"`
}

// ToolResultAppended is a scripted tool's result, as it goes into the history.
type ToolResultAppended struct {
	CallID   string `json:"call_id"`
	Stdout   Text   `json:"stdout"`
	Stderr   Text   `json:"stderr"`
	ExitCode int    `json:"exit_code"`
}

// LoopTotalsUpdated is the agent's own bookkeeping after a reply.
type LoopTotalsUpdated struct {
	Replies   int `json:"replies"`
	Input     int `json:"input"`
	CacheRead int `json:"cache_read"`
	Output    int `json:"output"`
	// LastInput is 0 if the reply had no usage.
	LastInput int `json:"last_input"`
}

// SummaryRequested is one call of the scripted summarizer.
type SummaryRequested struct {
	Level int `json:"level"`
	// Tokens is the size of what it was given, and Window the most that it can read.
	Tokens    int    `json:"tokens"`
	Window    int    `json:"window"`
	Behaviour string `json:"behaviour"`
	// Unfit is set if what it returns has to be rejected.
	Unfit bool `json:"unfit,omitzero"`
	// Again is set if it has already written a sound summary of that text.
	Again bool `json:"again,omitzero"`
	// InContext marks a note, which the provider writes. Refusal is what it found
	// wrong with the request. Uncached counts what a caching client had it read afresh.
	InContext bool   `json:"in_context,omitzero"`
	Refusal   string `json:"refusal,omitzero"`
	Uncached  int    `json:"uncached,omitzero"`
}

// WorkSettled is the state once pleat has had all the time that it could want.
type WorkSettled struct {
	// Unsummarized counts the nodes in view that still lack a summary in the store.
	Unsummarized int `json:"unsummarized"`
	Pending      int `json:"pending"`
	// Entries counts the places in all stored histories, and Appended the messages
	// that agents have added or replaced.
	Entries  int `json:"entries"`
	Appended int `json:"appended"`
}

// AgentStarted is the start of an agent of which only the requests are seen.
type AgentStarted struct {
	Task string `json:"task"`
}

// ThreadContinued says which of such an agent's conversations the next call carries forward.
type ThreadContinued struct {
	// Prompt is the conversation's first system prompt, and Task the user's latest request, if one is known.
	Prompt Text   `json:"prompt"`
	Task   string `json:"task"`
	// Summarized is set once a model was asked for a summary, which may reword the task.
	Summarized bool `json:"summarized,omitzero"`
}

// AgentEnded follows AgentStarted.
type AgentEnded struct {
	// Finished is set if the model got to say that the task is done.
	Finished bool   `json:"finished"`
	Error    string `json:"error,omitzero"`
}
