package record

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const (
	// How much of the agent's prose is read, at its start and at its end.
	proseStartBytes = 2 << 10
	proseEndBytes   = 1 << 10
	// pointBytes is the longest that a point may be, and maxPoints how many one text may make.
	pointBytes = 280
	maxPoints  = 7
	// A conclusion of heraldWords or fewer, such as "I found the cause!", makes one of the next sentence.
	heraldWords = 5
)

// What a sentence of the agent's gains or loses.
const (
	concludingGain = 1.25
	particularGain = 0.5 // for a number or code, and for each of the first two names
	vagueLoss      = 1.5 // for a few words with neither
	deadEndGain    = 1.0
	leadingGain    = 1.25 // an answer leads with its result
	placeLoss      = 0.2  // for each point before it
	hedgingLoss    = 1.75
	askingLoss     = 1.0
	wordyLoss      = 0.5 // at pointBytes
)

// A point is a sentence of the agent's, or a short list, that is worth keeping.
type point struct {
	text  string // as it was written: see cleanProse
	worth float64
	place int // among the points of its text
}

// points returns the best of what the agent wrote, in order: no code, no
// courtesies, and nothing that only announces the next step.
func points(text string) []point {
	sentences := appendSentences(nil, prefix(text, proseStartBytes+proseEndBytes), false)
	if len(text) > proseStartBytes+proseEndBytes {
		sentences = sentences[:max(len(sentences)-1, 0)]
		_, end := cutSentence(suffix(text[proseStartBytes+proseEndBytes:], proseEndBytes))
		sentences = appendSentences(sentences, end, strings.Count(end, "```")%2 == 1)
	}
	var found []point
	var buffer [pointBytes]hash
	heralded := false
	for _, s := range sentences {
		r, _ := read(prefix(s, pointBytes), buffer[:0])
		herald := r.cues&concluding != 0 && r.words <= heraldWords
		if heralded {
			r.cues |= concluding
		}
		heralded = herald
		if worth, ok := r.worthOfProse(s); ok {
			if len(found) == 0 {
				worth += leadingGain
			}
			found = append(found, point{s, worth - placeLoss*float64(min(len(found), maxPoints)), len(found)})
		}
	}
	if len(found) > maxPoints {
		slices.SortStableFunc(found, func(a, b point) int { return cmp.Compare(b.worth, a.worth) })
		found = slices.Clone(found[:maxPoints])
		slices.SortFunc(found, func(a, b point) int { return a.place - b.place })
	}
	return found
}

// appendSentences joins short items of a list, or a little code, to the sentence
// that introduces them. It leaves out other code, and tags.
func appendSentences(sentences []string, text string, fenced bool) []string {
	inList := false
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		var s string
		s, text = cutSentence(text)
		if strings.HasPrefix(s, "```") {
			code, _, closed := strings.Cut(prefix(text, briefBytes), "```")
			if last := len(sentences) - 1; !fenced && closed && last >= 0 && isHeading(sentences[last]) {
				sentences[last] += " `" + oneLine(code, briefBytes) + "`"
			}
			fenced, inList = !fenced, false
			continue
		}
		if fenced || s == "" || s[0] == '<' && s[len(s)-1] == '>' {
			continue
		}
		item := isListItem(s)
		if item {
			_, s, _ = strings.Cut(s, " ")
		}
		s = strings.TrimRight(strings.TrimPrefix(s, "THOUGHT: "), "*")
		if s == "" {
			continue
		}
		if last := len(sentences) - 1; item && inList && len(sentences[last])+len(s) < pointBytes {
			sentences[last] += separatorAfter(sentences[last]) + s
		} else {
			sentences = append(sentences, s)
		}
		inList = item || isHeading(s) && !announces(s) // which would take its list with it
	}
	return sentences
}

// separatorAfter returns what parts a sentence from the next on one line.
func separatorAfter(s string) string {
	if s == "" || strings.IndexByte(".!?:", s[len(s)-1]) >= 0 || strings.ContainsAny(suffix(s, len(ellipsis)), wideStops+"："+ellipsis) {
		return " "
	}
	if strings.HasPrefix(s, "##") && !strings.Contains(s, ": ") {
		return ": "
	}
	return "; "
}

func (r reading) worthOfProse(s string) (worth float64, ok bool) {
	const fewWords, someWords = 3, 8
	names := 0
	scanNames(prefix(s, pointBytes), func(name string) {
		if strings.Trim(name[1:], "abcdefghijklmnopqrstuvwxyz-") != "" || strings.Contains(s, "`"+name) { // not "well-known"
			names++
		}
	})
	particular := names > 0 || strings.ContainsAny(s, "`0123456789$")
	concluding := r.cues&(concluding|reversing) != 0
	switch {
	case announces(s), s[0] == '#' && !hasAny(s, "; ", ": "), opensWith(s, courtesies) && r.words <= 2*someWords:
		return 0, false
	case isHeading(s) && (r.words < someWords || !concluding && !particular):
		return 0, false
	case r.words <= fewWords && !particular && (!concluding || r.words < fewWords), r.isChatter():
		return 0, false
	}
	if concluding {
		worth += concludingGain
	}
	if r.cues&reversing != 0 {
		worth += deadEndGain
	}
	if particular {
		worth += particularGain
	} else if r.words < someWords {
		worth -= vagueLoss
	}
	worth += particularGain * float64(min(names, 2))
	if r.cues&hedging != 0 || opensWith(withoutConnective(s), directions) {
		worth -= hedgingLoss
	}
	if (isQuestion(s) || isHeading(s)) && !strings.Contains(s, "; ") { // a list may end in any way
		worth -= askingLoss
	}
	return worth - wordyLoss*float64(min(len(s), pointBytes))/pointBytes, true
}

var (
	connectives   = []string{"Now, ", "Now ", "First, ", "Next, ", "Finally, ", "Then ", "But ", "So ", "Actually, ", "Wait, ", "Also, ", "OK, "}
	announcements = []string{"Let me ", "let me ", "Let's ", "let's ", "I'll ", "I will ", "I need to ", "I also need to ", "I should ", "I have a good understanding", "I'm going to ", "让我"}
	// directions tell the user what to try.
	directions = []string{"Run ", "run ", "Try ", "try ", "Test ", "Compare ", "Please ", "This will ", "You can ", "you can "}
	courtesies = []string{"You're right", "You're absolutely", "You're welcome", "Good catch", "Good point", "Great question", "I apologize", "Sorry",
		"Thank you", "Feel free", "Is there anything", "If you need", "If you have any", "Please let me know", "I see the ", "Now I see", "Now I understand"}
)

// announces reports whether a sentence only says what the next call will show.
func announces(sentence string) bool {
	return opensWith(withoutConnective(sentence), announcements) && !hasAny(sentence, "because", "instead")
}

func withoutConnective(sentence string) string {
	for _, c := range connectives {
		sentence = strings.TrimPrefix(sentence, c)
	}
	return sentence
}

var (
	emphasis  = strings.NewReplacer("**", "", "`", "")
	localLink = regexp.MustCompile(`\[([^\]]+)\]\([^):]*\)`)
)

// cleanProse returns the agent's words as one line, without markup or credentials.
func cleanProse(s string) string {
	s = prefix(s, 4*pointBytes)
	if strings.Contains(s, "](") {
		s = localLink.ReplaceAllString(s, "$1")
	}
	return cmp.Or(quoteLine(emphasis.Replace(strings.TrimLeft(s, "# ")), pointBytes), ellipsis)
}

// gist joins the best points, in order, within about n bytes.
func gist(points []point, n int) string {
	best := slices.SortedStableFunc(slices.Values(points), func(a, b point) int { return cmp.Compare(b.worth, a.worth) })
	for i, p := range best {
		n -= min(len(p.text), pointBytes)
		if n < 0 && i > 0 {
			best = best[:i]
			break
		}
	}
	slices.SortFunc(best, func(a, b point) int { return a.place - b.place })
	var b strings.Builder
	for _, p := range best {
		b.WriteString(separatorAfter(b.String()) + cleanProse(p.text))
	}
	return strings.TrimSpace(b.String())
}

// offered returns the part of the agent's prose that a short reply answers: the
// option that it picks, if that can be found, and the end, in about n bytes each.
func offered(prose, reply string, n int) (option, end string) {
	end = strings.TrimSpace(prose)
	if len(end) > n {
		_, end = cutSentence(suffix(end, n))
		end = cmp.Or(strings.TrimSpace(end), wordSuffix(prose, n))
	}
	pick := choice.FindStringSubmatch(reply)
	if pick == nil {
		return "", end
	}
	label := cmp.Or(map[string]string{"first": "1", "second": "2", "third": "3"}[strings.ToLower(pick[1])], strings.ToLower(pick[1]))
	for rest := prose; rest != ""; _, rest, _ = strings.Cut(rest, "\n") {
		line := strings.TrimPrefix(strings.TrimLeft(strings.ToLower(prefix(rest, 32)), "#*-( "), "option ")
		if after, ok := strings.CutPrefix(line, label); ok && strings.ContainsAny(prefix(after, 1), ".):*") {
			option, _, _ = strings.Cut(rest, "\n")
			if _, body, _ := strings.Cut(rest, "\n"); len(option) < briefBytes/2 && len(rest) > len(end) {
				option += "\n" + value(strings.TrimSpace(body), "\n") // a heading says too little
			}
		}
	}
	return shorten(option, n), end
}
