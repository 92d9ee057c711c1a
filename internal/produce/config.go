// Package produce makes the summaries of stored nodes, in the background and
// once each, however many callers and processes want them.
//
// Every decision is made by a state machine that has no I/O, clock, goroutine
// or random source. A [Producer] feeds it events and hands its effects to a
// [Driver], so the proxy, the simulator and the traces of the formal model all
// run the same code.
//
// No pending work lives only here. Whatever is dropped, by a full queue, a
// pause or a crash, still lacks its summary in the store and is demanded again.
package produce

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/pleat/pleat/internal/ident"
)

// A Summarizer writes the text of a node.
//
// An error with a method RetryAfter() time.Duration holds all new work for that
// long. One with a method Permanent() bool that is true is not retried within
// the flight.
type Summarizer interface {
	Summarize(ctx context.Context, r Request) (string, error)
}

// A Request asks for one summary.
type Request struct {
	// Level is 0 for a note in context, whose Text is the instruction.
	Level int
	// Text is a transcript at level 1, and above it the members' summaries in order.
	Text      string
	MaxTokens int
}

// Why a reply is rejected. A Summarizer returns the first three, wrapped.
var (
	ErrCutOff    = errors.New("the summary stopped at its output cap")
	ErrRefused   = errors.New("the summarizer declined")
	ErrCalled    = errors.New("the summarizer called a tool")
	ErrEchoed    = errors.New("the summarizer repeated its instructions")
	ErrEmpty     = errors.New("the summary is empty")
	ErrOversized = errors.New("the summary is too long")
)

// The defaults of a Config.
const (
	DefaultConcurrency = 4
	DefaultDeadline    = 2 * time.Minute
	DefaultAttempts    = 3
	DefaultBackoff     = time.Minute
	DefaultPatience    = 3
	DefaultInputTokens = 24_000 // with its reply, this fits a window of 32,000
	DefaultQueueNodes  = 4096
	DefaultMemoryNodes = 2048
)

const (
	// storeTimeout bounds each background use of the store.
	storeTimeout = 10 * time.Second
	// LeaseGrace is how long a lease outlasts its flight's deadline, so that a
	// summary accepted at the last moment can still be published.
	LeaseGrace = storeTimeout

	// These waits double each time, up to their maximum.
	retryDelay, retryDelayMax = time.Second, 30 * time.Second           // between attempts
	pollDelay, pollDelayMax   = 100 * time.Millisecond, 2 * time.Second // between looks at another's lease
	pauseDelay, pauseDelayMax = 10 * time.Second, 5 * time.Minute       // before a dead summarizer is tried again
	backoffMax                = time.Hour                               // before a failed node is

	// rejectionPatience multiplies Patience for a summarizer that answers, but
	// badly: a few nodes in a row may well be at fault themselves.
	rejectionPatience = 4
	// standInFailures is how many failed flights make a merge give up on a
	// member and read its digest. One may be an outage, and a merge is for good.
	standInFailures = 2
	// straysMax bounds the abandoned calls of a summarizer that ignores its
	// context, beyond those that were running. Nothing starts until one returns.
	straysMax = 16
	// surveyNodesMax bounds the nodes of one store query.
	surveyNodesMax = 256
	// unfoldNodesMax bounds the members of a merge that get flights at one time.
	unfoldNodesMax = 8
)

// A Config bounds a Producer. Whatever is not positive takes its default.
type Config struct {
	// Concurrency is the most flights that hold a lease at once.
	Concurrency int
	// Deadline is the time that a flight has from its claim, for all attempts.
	Deadline time.Duration
	// Attempts is the most summarizer calls in one flight.
	Attempts int
	// Backoff is how long every instance leaves a node alone after its first
	// failed flight. It doubles with each further one, up to an hour.
	Backoff time.Duration
	// Patience is how many flights in a row may go unanswered before the
	// summarizer is taken for dead. Then the queue is dropped, demands are
	// ignored for a while, and single calls probe until one succeeds.
	Patience int
	// InputTokens bounds the text of a Request.
	InputTokens int
	// QueueNodes is the number of flights at which a new demand displaces one
	// from the longest backlog, or is dropped.
	QueueNodes int
	// MemoryNodes is how many summarized nodes the process remembers.
	MemoryNodes int
	// Driver supplies time and concurrency. Nil means the clock and goroutines.
	Driver Driver
	// Logger gets a warning for each failed flight, unless the last one failed alike. Nil means silence.
	Logger *slog.Logger
	// Observe, unless nil, is told how each flight ended, before its callers
	// are. It may be called from several goroutines at once, and must be quick.
	Observe func(Event)
}

func (c Config) withDefaults() Config {
	c.Concurrency = cmp.Or(max(c.Concurrency, 0), DefaultConcurrency)
	c.Deadline = cmp.Or(max(c.Deadline, 0), DefaultDeadline)
	c.Attempts = cmp.Or(max(c.Attempts, 0), DefaultAttempts)
	c.Backoff = cmp.Or(max(c.Backoff, 0), DefaultBackoff)
	c.Patience = cmp.Or(max(c.Patience, 0), DefaultPatience)
	c.InputTokens = cmp.Or(max(c.InputTokens, 0), DefaultInputTokens)
	c.QueueNodes = cmp.Or(max(c.QueueNodes, 0), DefaultQueueNodes)
	c.MemoryNodes = cmp.Or(max(c.MemoryNodes, 0), DefaultMemoryNodes)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Driver == nil {
		c.Driver = live{}
	}
	return c
}

// An Event reports the end of a flight.
type Event struct {
	Node ident.ID
	// Level is 0 if the flight ended before its node was read.
	Level   int
	Outcome Outcome
	// Err is the cause of Rejected, Failed and TimedOut.
	Err error
	// Attempts counts summarizer calls. The tokens, by token.Count, are totals
	// over the calls that were answered in time, well or badly.
	Attempts, InputTokens, OutputTokens int
	// Took is the time since the claim, or 0 if there was none.
	Took time.Duration
}

// An Outcome is how a flight ended. It serves as a metric's label.
type Outcome string

// The first two leave the node with a summary.
const (
	Published Outcome = "published" // made here
	Found     Outcome = "found"     // made by another flight or instance
	Rejected  Outcome = "rejected"  // the reply was empty, cut off, refused or oversized
	Failed    Outcome = "failed"    // the summarizer or the store returned an error
	TimedOut  Outcome = "timed_out" // the deadline passed
	Deferred  Outcome = "deferred"  // the node, or one under it, is backing off
	Fenced    Outcome = "fenced"    // the producer was invalidated, or the lease or the node is gone
	Dropped   Outcome = "dropped"   // the queue was full, or the producer paused or closed
)

// doubled returns first, doubled n times but not beyond limit.
func doubled(first time.Duration, n int, limit time.Duration) time.Duration {
	for ; n > 0 && first < limit; n-- {
		first = min(2*first, limit)
	}
	return first
}
