package record

import (
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/message"
)

// A segment is a part of a user message that has one author.
type segment struct {
	meaning meaning
	text    string
	// name is that of a skill, or the call that an output answers.
	name string
}

// headingBytes is the longest heading of a result that is recognised.
const headingBytes = 4 << 10

// A splitter parts the texts of one user message by who wrote them.
type splitter struct {
	// toolImage is set if the message may only be passing on a tool's images.
	toolImage bool
	// rest, unless meaningless, is what an earlier piece said that all later texts are.
	rest meaning
	call string
	// announced is set if the last piece said that this one is a tool's output.
	announced bool
}

func newSplitter(previous, m *message.Message) splitter {
	return splitter{toolImage: previous != nil && previous.Role == message.Tool && m.Has(message.Image)}
}

// split takes each piece of the message in turn. Only texts have segments.
func (s *splitter) split(p message.Piece) []segment {
	text, announced := strings.TrimSpace(p.Text), s.announced
	s.announced = false
	if p.Kind == message.ResultPiece && resultOpening.of(text) == skillFollows {
		s.rest = skill
	}
	if p.Kind != message.TextPiece || s.toolImage && isCaption(text) {
		return nil
	}
	if announced {
		return appendText(nil, toolOutput, text)
	}
	if tag := openingTag(text); element.of(tag) == toolOutput && !strings.Contains(text, "</"+tag+">") {
		s.rest = toolOutput // it goes on in the next pieces
	}
	if strings.HasPrefix(text, "[") && s.rest != toolOutput {
		if heading := resultHeading.FindStringSubmatch(prefix(text, headingBytes)); heading != nil {
			s.rest, s.call = toolOutput, heading[1]
			if role := roleOf(heading[2]); role == asksUser || role == finishes {
				s.rest = framedWords
			}
			text = strings.TrimSpace(text[len(heading[0]):])
		}
	}
	switch {
	case text == "":
		return nil
	case s.rest == meaningless && textOpening.of(text) == outputFollows:
		s.announced = true
		return appendText(nil, toolOutput, text)
	case s.rest == meaningless, s.rest != toolOutput && element.of(openingTag(text)) == notice:
		return splitText(text)
	case s.rest == framedWords:
		return wrapped(text, typed)
	case s.rest == toolOutput && resultOpening.of(text) == refusal:
		return append([]segment{{toolOutput, text, s.call}}, wrapped(text, unsure)...)
	case s.rest == toolOutput && element.of(openingTag(text)) == notice:
		return nil // the harness's, unless the tool forged it
	}
	return []segment{{s.rest, text, s.call}}
}

// isCaption reports whether the text beside an image that follows tool results
// is a harness's label for it. The user may also interrupt with a screenshot.
func isCaption(text string) bool {
	return len(text) <= briefBytes && (strings.HasSuffix(text, ":") || strings.Contains(strings.ToLower(text), "tool"))
}

// wrapped returns the first element of the user's words in a harness's prose.
func wrapped(text string, as meaning) []segment {
	for rest := prefix(text, 2*phraseBytes); strings.Contains(rest, "<"); rest = rest[1:] {
		rest = rest[strings.IndexByte(rest, '<'):]
		if tag := openingTag(rest); element.of(tag) == typed {
			_, inner, _ := strings.Cut(text, "<"+tag+">")
			inner, _, _ = strings.Cut(inner, "</"+tag+">")
			return appendText(nil, as, inner)
		}
	}
	return nil
}

// splitText parts one text of a user message.
func splitText(text string) (segments []segment) {
	if textOpening.of(text) == noticeLine {
		line, rest, _ := strings.Cut(text, "\n")
		segments = appendText(segments, notice, line)
		text = strings.TrimSpace(rest)
	}
	switch m := meaningOfText(text); m {
	case meaningless:
		return append(segments, splitElements(text)...)
	case framedWords:
		return append(segments, wrapped(text, typed)...)
	case noticeLine:
		return appendText(segments, notice, text)
	case outputFollows:
		return appendText(segments, toolOutput, text)
	default:
		return appendText(segments, m, text)
	}
}

// splitElements parts a text at the harness's tags.
func splitElements(text string) (segments []segment) {
	const maxIndentBytes = 64
	var unclosed []string // tags that the user only speaks of
	loose := typed        // what text outside any element is
	done := 0
	for at := 0; ; {
		i := strings.IndexByte(text[at:], '<')
		if i < 0 {
			return appendText(segments, loose, text[done:])
		}
		start := at + i
		at = start + 1
		tag := openingTag(text[start:])
		m := element.of(tag)
		if m == meaningless && start == 0 {
			m = guessElement(tag, text)
		}
		// Users write such elements too, but within their own text.
		apart := strings.TrimSpace(suffix(text[done:start], maxIndentBytes)) == ""
		if m == meaningless || m != notice && !apart || slices.Contains(unclosed, tag) {
			continue
		}
		attributes, body, _ := strings.Cut(text[at:], ">")
		closer := "</" + tag + ">"
		// What a harness wraps may hold its closing tag, so only the last one is sure to be the harness's.
		end := strings.LastIndex(body, closer)
		if m == typed {
			end = strings.Index(body, closer)
		}
		if end < 0 && (start > 0 || m == typed || m == attached) {
			unclosed = append(unclosed, tag)
			continue
		}
		at = len(text)
		if end >= 0 {
			at -= len(body) - end - len(closer)
			body = body[:end]
		}
		segments = appendText(segments, loose, text[done:start])
		segments = appendElement(segments, m, tag, attributes, body)
		done = at
		if m == toolOutput {
			loose = unsure
		}
	}
}

// appendElement adds what lies between a tag and its last closing. That may be
// several notices, or one that quotes those tags, so what parts them is unsure.
func appendElement(segments []segment, m meaning, tag, attributes, body string) []segment {
	if m == attached {
		return appendText(segments, toolOutput, body)
	}
	if m != notice {
		_, name, _ := strings.Cut(attributes, `name="`)
		name, _, _ = strings.Cut(name, `"`)
		return append(segments, segment{m, strings.TrimSpace(body), name})
	}
	for {
		inner, rest, _ := strings.Cut(body, "</"+tag+">")
		between, next, again := strings.Cut(rest, "<"+tag+">")
		if !again {
			return appendNotice(segments, body)
		}
		segments = appendText(appendNotice(segments, inner), unsure, between)
		body = next
	}
}

func appendNotice(segments []segment, text string) []segment {
	text = strings.TrimSpace(text)
	switch m, rest := noticeOpening.in(text); m {
	case unsure:
		words, _, _ := strings.Cut(rest, "\n\nIMPORTANT:")
		return appendText(segments, unsure, words)
	case guide:
		return appendText(segments, guide, text)
	}
	return appendText(segments, notice, text)
}

func appendText(segments []segment, m meaning, text string) []segment {
	if text = strings.TrimSpace(text); text == "" {
		return segments
	}
	return append(segments, segment{meaning: m, text: text})
}

// textOf joins the segments that have one meaning.
func textOf(segments []segment, m meaning) string {
	var texts []string
	for _, s := range segments {
		if s.meaning == m {
			texts = append(texts, s.text)
		}
	}
	return strings.Join(texts, "\n")
}

// openingTag returns the name of the tag that opens s, if one could.
func openingTag(s string) string {
	const maxTagBytes = 32
	if end := strings.IndexAny(prefix(s, maxTagBytes), "> "); end > 1 && s[0] == '<' {
		return s[1:end]
	}
	return ""
}

// trailingNotices parts a tool's result from the notices that a harness put at its end.
func trailingNotices(result string) (output string, notices []segment) {
	tail := strings.TrimSpace(suffix(result, phraseBytes))
	if strings.HasSuffix(tail, contextEnding) {
		output, context, _ := strings.Cut(result, contextOpening)
		return output, appendText(nil, guide, context)
	}
	if tag := openingTag(strings.Replace(tail[max(strings.LastIndex(tail, "</"), 0):], "/", "", 1)); element.of(tag) == notice {
		if at := strings.Index("\n"+result, "\n<"+tag+">"); at >= 0 {
			return result[:at], splitElements(result[at:])
		}
	}
	return result, nil
}
