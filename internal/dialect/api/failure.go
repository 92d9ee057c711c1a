package api

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/jsontree"
)

// A Cause is why a provider refused a request, as far as pleat can act on it.
type Cause uint8

// The causes that pleat tells apart.
const (
	OtherCause Cause = iota
	// Overflow means that the input does not fit the model's window.
	Overflow
	// Bulk means that the request has too many bytes or images, whatever its tokens.
	Bulk
	// StaleThinking means that a block is bound to a different conversation, or an item to reasoning that is not there.
	StaleThinking
	// MissingThinking means that the provider wants its reasoning back.
	MissingThinking
	// OutOfCredit means that no retry will help until someone pays.
	OutOfCredit
	// RateLimit means that the caller has had its share for now, even if that is counted in tokens.
	RateLimit
)

// A Failure is an error that a provider reported.
type Failure struct {
	Cause Cause
	// Message is the provider's own. It may quote the request's key.
	Message string
	// Tokens is the size of an input that overflowed, Limit is the window, and
	// Output is the output cap if the provider counted that against the window
	// too. Each is 0 if the provider did not say.
	Tokens, Limit, Output int
}

const (
	// maxErrorDepth bounds the nesting of an error. A gateway adds about three levels.
	maxErrorDepth = 16
	// maxErrorBytes bounds an error body that is worth reading.
	maxErrorBytes = 1 << 20
	// wordingBytes is how far into a message its cause is looked for. Further
	// on, a validation error may quote the conversation, which can say anything.
	wordingBytes = 600
)

var otherWordings = []struct {
	cause   Cause
	pattern *regexp.Regexp
}{
	{StaleThinking, regexp.MustCompile(`block is bound to a different conversation|thinking.{0,80}blocks.{0,60}cannot be modified|without its required 'reasoning' item`)},
	{MissingThinking, regexp.MustCompile(`in the thinking mode must be passed back|missing a thought_signature|Expected .thinking. or .redacted_thinking.`)},
	{Bulk, regexp.MustCompile(`for many-image requests|Too much media|too many total text bytes|too many images and documents|'(messages|input)': array too long`)},
	{OutOfCredit, regexp.MustCompile(`insufficient_quota|credit_balance_exhausted|spend_limit_(exceeded|reached)|billing_error`)},
}

// errorFields are the places where providers and gateways put an error's parts.
// Each may be text, an object or a list, and text may be JSON again.
type errorFields struct {
	Error     jsontext.Value `json:"error"`
	Message   jsontext.Value `json:"message"`
	Msg       jsontext.Value `json:"msg"`
	Capital   jsontext.Value `json:"Message"` // AWS
	Errors    jsontext.Value `json:"errors"`
	Status    jsontext.Value `json:"status"`
	Param     jsontext.Value `json:"param"`
	Detail    jsontext.Value `json:"detail"`
	Details   jsontext.Value `json:"details"`
	Metadata  jsontext.Value `json:"metadata"`
	Raw       jsontext.Value `json:"raw"`
	Code      jsontext.Value `json:"code"`
	ErrorCode jsontext.Value `json:"error_code"`
	Type      jsontext.Value `json:"type"`
	// llama.cpp gives its numbers as fields.
	PromptTokens int `json:"n_prompt_tokens"`
	Window       int `json:"n_ctx"`
}

// An errorText is what an error says, outermost first.
type errorText struct {
	lines          []string
	tokens, window int
}

func (t *errorText) gather(value jsontext.Value, depth int) {
	if depth > maxErrorDepth {
		return
	}
	switch value.Kind() {
	case '"':
		text := jsontree.Decode[string](value)
		if nested := jsontext.Value(text); nested.IsValid(jsontree.Lenient) {
			t.gather(nested, depth+1)
		} else {
			t.add(text)
		}
	case '[':
		if list := jsontree.Decode[[]jsontext.Value](value); len(list) > 0 {
			t.gather(list[0], depth+1)
		}
	case '{':
		f := jsontree.Decode[errorFields](value)
		t.tokens, t.window = max(t.tokens, CountOrZero(f.PromptTokens)), max(t.window, CountOrZero(f.Window))
		for _, part := range []jsontext.Value{
			f.Error, f.Message, f.Msg, f.Capital, f.Detail, f.Errors, f.Metadata, f.Raw, f.Details, f.Code, f.ErrorCode, f.Type, f.Status, f.Param,
		} {
			t.gather(part, depth+1)
		}
	}
}

// unescaper undoes what Go's and Python's encoders do to an error that a gateway quotes in prose.
var unescaper = strings.NewReplacer(`\\u003e`, ">", `\u003e`, ">", `\\u003c`, "<", `\u003c`, "<", `\'`, "'")

func (t *errorText) add(line string) {
	if line = strings.TrimSpace(line); line != "" {
		t.lines = append(t.lines, unescaper.Replace(strings.ToValidUTF8(line[:min(len(line), wordingBytes)], "")))
	}
}

// ReadFailure reads an error body, or the data of an error event.
func ReadFailure(body []byte) *Failure {
	body = body[:min(len(body), maxErrorBytes)]
	var text errorText
	if jsontext.Value(body).IsValid(jsontree.Lenient) {
		text.gather(body, 0)
	} else {
		text.add(string(body))
	}
	failure := &Failure{}
	if len(text.lines) == 0 {
		return failure
	}
	failure.Message = text.lines[0]
	all := strings.Join(text.lines, "\n")
	for _, wording := range otherWordings {
		if wording.pattern.MatchString(all) {
			failure.Cause = wording.cause
			return failure
		}
	}
	words := simplify(all)
	if namesRate.MatchString(words) {
		failure.Cause = RateLimit
	} else if s, ok := readOverflow(words); ok {
		failure.Cause, failure.Output = Overflow, s.output
		failure.Tokens, failure.Limit = cmp.Or(text.tokens, s.input), cmp.Or(text.window, s.limit)
	}
	return failure
}

// readRefusal reads the body of a response whose status is an error.
func readRefusal(status int, body []byte) *Failure {
	failure := ReadFailure(body)
	switch {
	case status == http.StatusTooManyRequests && failure.Cause != OutOfCredit:
		return &Failure{Cause: RateLimit, Message: failure.Message}
	case status == http.StatusRequestEntityTooLarge && failure.Cause == OtherCause:
		failure.Cause = Bulk
	}
	return failure
}

// Retryable reports whether a request that got this answer may succeed later,
// by the rule that the providers' own SDKs follow.
func Retryable(status int, header http.Header, failure *Failure) bool {
	if advice, err := strconv.ParseBool(header.Get(shouldRetryHeader)); err == nil {
		return advice
	}
	if failure.Cause != OtherCause && failure.Cause != RateLimit {
		return false
	}
	switch status {
	case http.StatusOK, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	}
	return status >= http.StatusInternalServerError
}

// maxRetryAfter bounds the pause that a provider can ask for.
const maxRetryAfter = time.Hour

// RetryAfter returns the pause that a response asks for, or 0.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	after := header.Get("Retry-After")
	var seconds float64
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(after, 64); err == nil {
		seconds = s
	} else if at, err := http.ParseTime(after); err == nil {
		seconds = at.Sub(now).Seconds()
	}
	if seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	return 0
}

const shouldRetryHeader = "X-Should-Retry"
