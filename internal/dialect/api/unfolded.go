package api

import (
	"net/http"
	"regexp"
	"strings"
)

var (
	callPath = regexp.MustCompile(`(?i)[/:](completions?|complete|chat|generate|converse|invoke|invocations|interactions|` +
		`(?:stream)?(?:generate(?:content|message|answer)|rawpredict)|(?:generate|converse|invoke-with-response)[_-]stream)/?$`)
	conversationField = regexp.MustCompile(`"(?:messages|contents|chat_history)"\s*:\s*\[|"input"\s*:\s*\[\s*\{(?s:.*?)"role"\s*:`)
)

// LooksLikeCall reports whether a POST that matches no route seems to be for a
// model, by its path or the start of its body. Its kind is one of a small set.
func LooksLikeCall(path string, head []byte) (kind string, ok bool) {
	if match := callPath.FindStringSubmatch(path); match != nil {
		return strings.ToLower(match[1]), true
	}
	return "other", conversationField.Match(head)
}

// Remedy says how the sender of such a call can have it folded, or is empty.
func Remedy(path string) string {
	switch {
	case strings.HasSuffix(path, "/converse"), strings.HasSuffix(path, "/converse-stream"):
		return "have the agent use Bedrock's InvokeModel with a Claude model, or its Chat Completions, in place of Converse"
	case strings.HasSuffix(path, "/api/chat"), strings.HasSuffix(path, "/api/generate"):
		return "have the agent use Ollama's compatible API, under /v1"
	case strings.HasSuffix(path, "/interactions"):
		return "have the agent use Gemini's generateContent, and send the whole history"
	case strings.Contains(path, "/v1internal:"):
		return "sign in with a Gemini API key or Vertex, in place of a Google account"
	}
	return ""
}

// Signed reports whether a request has a signature over its body, which is then not to be changed.
func Signed(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-") || strings.Contains(r.URL.RawQuery, "X-Amz-Signature=")
}
