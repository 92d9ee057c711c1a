package fake

import (
	"fmt"
	"net/http"
	"time"
)

// A Reply is what the scripted model says.
type Reply struct {
	// Thinking is the visible text of the reply's thinking.
	Thinking string
	// HiddenTokens is thinking beyond the visible text. It fills the window for
	// as long as the block is sent back.
	HiddenTokens int
	Text         string
	Calls        []Invocation
	// Then is what follows the calls in the same reply. Chat has no order, and joins it to the rest.
	Then *Reply
}

// An Invocation is a tool call that the model makes. The provider gives it an id.
type Invocation struct {
	Name string
	// Arguments is a JSON object, or plain text for a freeform tool.
	Arguments string
}

// A Fault is a failure injected into one call.
type Fault string

// The faults.
const (
	NoFault       Fault = ""
	RateLimited   Fault = "rate_limited"   // 429, with a retry header
	ServerError   Fault = "server_error"   // 500
	Overloaded    Fault = "overloaded"     // 529 on Anthropic, else 503
	FalseOverflow Fault = "false_overflow" // an overflow error, as if the window were a tenth smaller than the request
	BrokenStream  Fault = "broken_stream"  // 200, and the connection drops half way through the body
	StreamError   Fault = "stream_error"   // 200, then an error event; Overloaded when not streaming
	MissingUsage  Fault = "missing_usage"  // a reply without usage
)

// A Verdict is the provider's judgement of a request.
type Verdict string

// The verdicts.
const (
	Accepted      Verdict = "accepted"
	Unauthorized  Verdict = "unauthorized"
	Malformed     Verdict = "malformed"
	TooManyTools  Verdict = "too_many_tools"
	BrokenPair    Verdict = "broken_pair"
	BadThinking   Verdict = "bad_thinking" // damaged, misplaced, or missing where it must be sent back
	StaleThinking Verdict = "stale_thinking"
	Overflow      Verdict = "overflow"
	Faulted       Verdict = "faulted" // the request was sound, and a Fault failed it
)

// A Problem is one thing wrong with a request, in the provider's words.
type Problem struct {
	Verdict Verdict
	Message string
	// Tolerated problems do not fail the call: thinking that is silently
	// withheld or let through, and history that is silently truncated.
	Tolerated bool

	status            int
	kind, code, param string // the error's type, code and param fields
	tokens, limit     int    // of an overflow
}

func (p *Problem) Error() string { return p.Message }

func refuse(verdict Verdict, format string, args ...any) *Problem {
	return &Problem{
		Verdict: verdict, Message: fmt.Sprintf(format, args...),
		status: http.StatusBadRequest, kind: "invalid_request_error",
	}
}

func (p *Problem) at(param string) *Problem {
	p.param = param
	return p
}

func (p *Problem) as(status int, kind, code string) *Problem {
	p.status, p.kind, p.code = status, kind, code
	return p
}

// Usage counts the tokens of a call. CacheRead and CacheWrite are parts of Input.
type Usage struct {
	Input, CacheRead, CacheWrite, Output int
}

// A Call is the record of one request.
type Call struct {
	// Request is never nil. It is incomplete if the body could not be read.
	*Request
	Time time.Time
	// Verdict is that of the problem that failed the call, or Accepted.
	Verdict Verdict
	// Problems holds the first problem of each sort that the request has, also
	// those that the answer does not mention. A sound request has none.
	Problems []Problem
	Fault    Fault
	Status   int
	// Reply is the assistant's message, with its ids and signatures.
	Reply Message
	// Usage.Input is set for a refused request too.
	Usage Usage
	// Cost is the price of the input, in units of one uncached input token.
	Cost float64

	dialect  Dialect
	id       string     // makes the reply's ids unique
	withheld []withheld // stale thinking that the reply reports
}

// Problem returns the call's problem with that verdict, or nil.
func (c *Call) Problem(verdict Verdict) *Problem {
	for i := range c.Problems {
		if c.Problems[i].Verdict == verdict {
			return &c.Problems[i]
		}
	}
	return nil
}

// Err returns the first of Problems, tolerated or not, or nil if there is none.
func (c *Call) Err() error {
	if len(c.Problems) == 0 {
		return nil
	}
	return fmt.Errorf("call %d: %s: %w", c.N, c.Problems[0].Verdict, &c.Problems[0])
}

func (c *Call) note(p *Problem) {
	if p == nil {
		return
	}
	if first := c.Problem(p.Verdict); first == nil {
		c.Problems = append(c.Problems, *p)
	} else if first.Tolerated && !p.Tolerated {
		*first = *p
	}
}

// refusal returns the problem that fails the call, or nil.
func (c *Call) refusal() *Problem {
	for i := range c.Problems {
		if !c.Problems[i].Tolerated {
			return &c.Problems[i]
		}
	}
	return nil
}
