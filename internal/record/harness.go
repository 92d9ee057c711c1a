package record

import (
	"slices"
	"strings"
)

// Agent harnesses put text of their own into the user's messages. These tables
// name the common forms.
var (
	// Elements that the harness wrote for the model.
	noticeTags = strings.Fields(`system-reminder system_reminder system-message system_message environment_context
		environment_details ide_opened_file ide_selection ide_diagnostics command-message local-command-caveat
		local-command-stdout local-command-stderr user-prompt-submit-hook session-start-hook turn_aborted
		additional_data user_info`)
	// Elements that hold the output of a tool.
	outputTags = strings.Fields(`tool_response tool_result tool_output function_results observation returncode output
		bash-stdout bash-stderr task-notification user_shell_command file_content`)
	// Elements around the user's own words.
	wrapperTags = strings.Fields(`command-name command-args bash-input task user_query user_message feedback answer`)

	noticeOpenings = []string{"Caveat: The messages below were generated", "[Request interrupted by user"}
	outputOpenings = []string{"OBSERVATION:", "Observation:", "EXECUTION RESULT of", "Tool result:", "Tool output:", "Called the Read tool"}
)

// isCaption reports whether the text beside an image that follows tool results
// is a harness's label for it. The user may also interrupt with a screenshot.
func isCaption(text string) bool {
	text = strings.TrimSpace(text)
	return len(text) <= briefBytes && (strings.HasSuffix(text, ":") || strings.Contains(strings.ToLower(text), "tool"))
}

// splitUserText parts what the user typed from tool output that a harness sent
// in their name. The harness's notices are in neither.
func splitUserText(text string) (typed, output string) {
	text = strings.TrimSpace(text)
	switch {
	case opensWith(text, noticeOpenings):
		_, text, _ = strings.Cut(text, "\n")
	case opensWith(text, outputOpenings):
		return "", text
	}
	const maxIndentBytes = 64
	var kept strings.Builder
	typedAny := false
	var unclosed []string // tags that the user only speaks of
	copied := 0           // text before this is dealt with
	for at := 0; ; {
		i := strings.IndexByte(text[at:], '<')
		if i < 0 {
			break
		}
		start := at + i
		at = start + 1
		tag := tagName(text[at:])
		// Users write such elements too, but within their own text.
		follows := strings.TrimSpace(suffix(text[copied:start], maxIndentBytes)) == ""
		isOutput := follows && !typedAny && slices.Contains(outputTags, tag)
		isWrapper := follows && slices.Contains(wrapperTags, tag)
		if !isOutput && !isWrapper && !slices.Contains(noticeTags, tag) || slices.Contains(unclosed, tag) {
			continue
		}
		_, inner, _ := strings.Cut(text[at:], ">")
		inner, rest, closed := strings.Cut(inner, "</"+tag+">")
		if !closed && (start > 0 || isWrapper) {
			unclosed = append(unclosed, tag)
			continue
		}
		kept.WriteString(text[copied:start])
		if isWrapper {
			kept.WriteString(inner)
		} else if isOutput {
			output = inner
		}
		typedAny = typedAny || isWrapper || !follows
		at = len(text) - len(rest)
		copied = at
	}
	if copied == 0 {
		return text, ""
	}
	kept.WriteString(text[copied:])
	return strings.TrimSpace(kept.String()), output
}

// tagName returns the name that opens s, if it could be a tag's.
func tagName(s string) string {
	const maxTagBytes = 32
	if end := strings.IndexAny(prefix(s, maxTagBytes), "> "); end > 0 {
		return s[:end]
	}
	return ""
}

func opensWith(s string, openings []string) bool {
	return slices.ContainsFunc(openings, func(opening string) bool { return strings.HasPrefix(s, opening) })
}
