package api

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/jsontree"
)

// wordings holds each message with the numbers that it states.
var wordings = map[string]Failure{
	"prompt is too long: 210000 tokens > 200000 maximum":                                                             {Cause: Overflow, Tokens: 210000, Limit: 200000},
	"input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000, decrease input length":             {Cause: Overflow, Tokens: 190000, Limit: 200000, Output: 32000},
	"This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.":            {Cause: Overflow, Tokens: 9000, Limit: 8192},
	"This model's maximum context length is 8,192 tokens. However, your request has 9,000 input tokens.":             {Cause: Overflow, Tokens: 9000, Limit: 8192},
	"Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 300000 tokens.":            {Cause: Overflow, Tokens: 300000, Limit: 272000},
	"Your input exceeds the context window of this model. Please adjust your input and try again.":                   {Cause: Overflow},
	"request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it":                      {Cause: Overflow, Tokens: 5000, Limit: 4096},
	"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)":                         {Cause: Overflow, Tokens: 1200000, Limit: 1048576},
	"the prompt is longer than the context length currently available to the model; shorten it":                      {Cause: Overflow},
	"input length (5000 tokens) exceeds the model's maximum context length (4096 tokens)":                            {Cause: Overflow, Tokens: 5000, Limit: 4096},
	"prompt is too long: 99999999999999999999 tokens > 200000 maximum":                                               {Cause: Overflow, Limit: 200000},
	"Invalid `signature` in `thinking` block. The block is bound to a different conversation. Remove it":             {Cause: StaleThinking},
	"Item 'fc_1' of type 'function_call' was provided without its required 'reasoning' item: 'rs_1'.":                {Cause: StaleThinking},
	"The `reasoning_content` in the thinking mode must be passed back to the API.":                                   {Cause: MissingThinking},
	"messages.1.content.0: Invalid `signature` in `thinking` block":                                                  {},
	"Request too large for gpt-5 on tokens per min (TPM): Limit 30000, Requested 50000.":                             {Cause: RateLimit},
	"Request exceeds the maximum allowed size of 32 MB":                                                              {},
	"1 validation error, in " + strings.Repeat("the user's text, ", 50) + "prompt is too long: 9 tokens > 8 maximum": {},

	"This model's maximum context length is 8192 tokens. However, you requested 9100 tokens (8000 in the messages, 100 in the functions, and 1000 in the completion).":            {Cause: Overflow, Tokens: 8100, Limit: 8192, Output: 1000},
	"This model's maximum context length is 8192 tokens. However, you requested 1000 output tokens and your prompt contains at least 7193 input tokens":                           {Cause: Overflow, Limit: 8192, Output: 1000},
	"This endpoint's maximum context length is 8192 tokens. However, you requested about 9500 tokens (8000 of text input, 500 of tool input, 1000 in the output).":                {Cause: Overflow, Tokens: 8500, Limit: 8192, Output: 1000},
	"This model's maximum context length is 8192 tokens. However, you requested 32010 tokens (10 in the messages, 32000 in the completion).":                                      {Cause: Overflow, Tokens: 10, Limit: 8192, Output: 32000},
	"'max_tokens' or 'max_completion_tokens' is too large: 1000. This model's maximum context length is 8192 tokens and your request has 8000 input tokens (1000 > 8192 - 8000).": {Cause: Overflow, Tokens: 8000, Limit: 8192, Output: 1000},

	"max_tokens=32000 cannot be greater than max_model_len=max_total_tokens=8192. Please request fewer output tokens.":           {Cause: Overflow, Limit: 8192, Output: 32000},
	"This model's maximum prompt length is 8192 but the request contains 9000 tokens":                                            {Cause: Overflow, Tokens: 9000, Limit: 8192},
	"Please reduce the length of the messages or completion.":                                                                    {Cause: Overflow},
	"The number of tokens to keep from the initial prompt is greater than the context length":                                    {Cause: Overflow},
	"messages.1.content.0.type: Expected `thinking` or `redacted_thinking`, but found `tool_use`.":                               {Cause: MissingThinking},
	"messages.3.content.1: `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.":         {Cause: StaleThinking},
	"Invalid 'messages': array too long. Expected an array with maximum length 2048, but got an array with length 2050 instead.": {Cause: Bulk},
	"At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels":                          {Cause: Bulk},
	"Too much media: 0 document pages + 101 images > 100":                                                                        {Cause: Bulk},
	"max_tokens is too large: 32768. This model supports at most 4096 completion tokens":                                         {},
}

func TestReadFailureFindsEveryWordingInEveryWrapping(t *testing.T) {
	quote := func(s string) string { return strings.ReplaceAll(string(jsontree.Encode(s)), ">", `\u003e`) }
	vendor := func(s string) string { return `{"error":{"message":` + quote(s) + `,"code":400}}` }
	for name, wrap := range map[string]func(string) string{
		"vendor":     vendor,
		"plain text": func(s string) string { return s },
		"flat":       func(s string) string { return `{"type":"error","code":null,"message":` + quote(s) + `}` },
		"string":     func(s string) string { return `{"error":` + quote(s) + `}` },
		"detail":     func(s string) string { return `{"detail":` + quote(s) + `}` },
		"array":      func(s string) string { return "[" + vendor(s) + "]" },
		"in prose":   func(s string) string { return vendor("BadRequestError: upstream - " + vendor(s)) },
		"router": func(s string) string {
			return `{"error":{"message":"Provider returned error","metadata":{"raw":` + quote(vendor(vendor(s))) + `}}}`
		},
	} {
		for message, want := range wordings {
			got := *ReadFailure([]byte(wrap(message)))
			if got.Message == "" {
				t.Errorf("%s, %q: no message", name, message)
			}
			if got.Message = ""; got != want {
				t.Errorf("%s, %q: got %+v, want %+v", name, message, got, want)
			}
		}
	}
}

func TestReadFailureReadsFields(t *testing.T) {
	for body, want := range map[string]Failure{
		`{"error":{"message":"no","code":"context_length_exceeded"}}`:                                   {Overflow, "no", 0, 0, 0},
		`{"error":{"message":"no","type":"exceed_context_size_error","n_prompt_tokens":50,"n_ctx":40}}`: {Overflow, "no", 50, 40, 0},
		`{"error":{"message":"no","details":{"error_code":"enforced_spend_limit_reached"}}}`:            {OutOfCredit, "no", 0, 0, 0},
		`{"error":{"message":"no","input":"prompt is too long"}}`:                                       {OtherCause, "no", 0, 0, 0},
	} {
		if got := *ReadFailure([]byte(body)); got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
}

func TestRetryAdvice(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		status int
		header http.Header
		cause  Cause
		retry  bool
		pause  time.Duration
	}{
		{429, http.Header{"Retry-After": {"7"}, "Retry-After-Ms": {"1500"}}, OtherCause, true, 1500 * time.Millisecond},
		{529, http.Header{"Retry-After": {"Thu, 01 Jan 2026 00:01:00 GMT"}}, OtherCause, true, time.Minute},
		{503, http.Header{"Retry-After": {"1e99"}}, OtherCause, true, maxRetryAfter},
		{500, http.Header{"Retry-After": {"NaN"}, "X-Should-Retry": {"false"}}, OtherCause, false, 0},
		{400, http.Header{"X-Should-Retry": {"true"}}, OtherCause, true, 0},
		{429, nil, OutOfCredit, false, 0},
		{404, nil, OtherCause, false, 0},
	} {
		if retry, pause := Retryable(c.status, c.header, &Failure{Cause: c.cause}), RetryAfter(c.header, now); retry != c.retry || pause != c.pause {
			t.Errorf("%+v: got %t, %v", c, retry, pause)
		}
	}
}
