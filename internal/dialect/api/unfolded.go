package api

import (
	"regexp"
	"strings"
)

var (
	callPath = regexp.MustCompile(`(?i)[/:](completions?|chat|generate|converse|invoke|invocations|interactions|` +
		`(?:stream)?(?:generate(?:content|message|answer)|rawpredict)|(?:generate|converse|invoke-with-response)[_-]stream)/?$`)
	conversationField = regexp.MustCompile(`"(?:messages|contents|chat_history)"\s*:\s*\[|"input"\s*:\s*\[\s*\{[^{}]*"role"`)
)

// LooksLikeCall reports whether a POST that matches no route seems to be for a
// model, by its path or the start of its body. Its kind is one of a small set.
func LooksLikeCall(path string, head []byte) (kind string, ok bool) {
	if match := callPath.FindStringSubmatch(path); match != nil {
		return strings.ToLower(match[1]), true
	}
	return "other", conversationField.Match(head)
}
