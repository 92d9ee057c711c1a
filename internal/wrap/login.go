package wrap

import (
	"net/http"
	"net/url"
	"strings"
)

// chatGPTAccountHeader comes with every request on a ChatGPT login.
const chatGPTAccountHeader = "Chatgpt-Account-Id"

// MaySummarize reports whether pleat should ask for summaries with a request's
// credentials, if the user has not said. A subscription has limits that they
// would eat into, and its provider may refuse requests that are not the agent's.
func (s *Session) MaySummarize(target *url.URL, header http.Header) bool {
	if !onSubscription(target.Hostname(), header) {
		return true
	}
	s.note("on a subscription login pleat asks for no summaries, and extracts digests instead. For summaries, give " +
		"--summarizer-url and --summarizer-model for a local model or an API key, or --summarizer-model same to spend the subscription")
	return false
}

func onSubscription(host string, header http.Header) bool {
	claude := strings.HasPrefix(header.Get("Authorization"), "Bearer sk-ant-oat") ||
		strings.Contains(strings.Join(header.Values("Anthropic-Beta"), ","), "oauth-")
	return claude || header.Get(chatGPTAccountHeader) != "" ||
		strings.HasSuffix(host, ".githubcopilot.com") || host == codeAssistHost
}
