package record

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// wholeRuleBytes is the longest message that is quoted whole for a rule in
	// it, since the rest may say what "it" is, or how long the rule holds.
	wholeRuleBytes = 240
	// maxRulings is how many rules one message may give, and maxRules how many the brief remembers.
	maxRulings = 12
	maxRules   = 96
	// commandBytes holds the words that tell whether a sentence commands.
	commandBytes = 36
	// maxLiftings is how many later remarks are kept on a rule.
	maxLiftings = 2
)

// A ruling is words of the user's that give a rule, or may lift one.
type ruling struct {
	text string
	// firm marks words that command, and do not just have a word such as "must" in them.
	binds, firm, lifts bool
}

var (
	liftings = []string{"no longer", "anymore", "any more", "you may", "you can", "allowed to", "ok to", "okay to", "fine to", "free to", "go ahead and",
		"forget", "ignore", "disregard", "scratch that", "withdraw", "take back", "take that back", "lift", "changed my mind", "after all", "never mind",
		"actually", "instead", "from now on", "doesn't apply", "drop th", "nicht mehr", "ya no", "plus besoin", "больше не", "不再", "取消", "现在可以", "可以了", "撤回"}
	// backReferences point at the last rule without sharing a word with it.
	backReferences     = []string{"that rule", "what i said", "scratch that", "take that back", "changed my mind", "that restriction", "forget that", "ignore that"}
	preferenceOpenings = []string{"use ", "only ", "prefer ", "stop using", "keep ", "no more ", "stick ", "leave ", "ask me", "ask before"}
	preferencePhrases  = []string{", not ", "off limits", " has to ", " have to ", "every time"}
	// A sentence with one of these reports, unless it goes on to what the user wants.
	reports = []string{"i don't", "i dont", "i do not", "i never", "i always", "they don't", "don't work", "don't know", "don't see", "must be a", "must have been", "必须的"}
	wishes  = []string{"want", "like", "need", "allow", "prefer"}
)

// rulings finds the rules in what the user typed. In a long message, which is
// likely a paste, only a sentence that commands is one.
func rulings(text string) (found []ruling) {
	var buffer [statementBytes]hash
	long, fenced := len(text) > shortMessageBytes, false
	for rest := ends(text, scanBytes); len(found) < maxRulings; {
		var sentence string
		sentence, rest = cutSentence(strings.TrimSpace(rest))
		if sentence == "" {
			break
		}
		fenced = fenced != strings.HasPrefix(sentence, "```")
		if fenced || len(sentence) > statementBytes {
			continue
		}
		if long && sentence[0] < utf8.RuneSelf {
			if opening, _ := read(prefix(sentence, commandBytes), buffer[:0]); !opening.commands {
				continue
			}
		}
		r, _ := read(sentence, buffer[:0])
		if long && !r.commands || r.isCode(sentence) || isQuestion(sentence) {
			continue
		}
		lower := strings.ToLower(sentence)
		s := ruling{text: verbatim(sentence), lifts: !long && hasAny(lower, liftings...)}
		reporting := hasAny(lower, reports...) && !hasAny(lower, wishes...)
		s.binds = (r.cues&binding != 0 || statesPreference(lower)) && r.words > 1 && !r.isChatter() && !isHeading(sentence) && !reporting
		s.firm = s.binds && !long && (r.commands || hasAny(lower, "never", "always"))
		if s.binds || s.lifts {
			found = append(found, s)
		}
	}
	if len(text) > wholeRuleBytes || len(found) == 0 {
		return found
	}
	whole := ruling{text: oneLine(text, len(text))}
	for _, s := range found {
		whole.binds, whole.firm, whole.lifts = whole.binds || s.binds, whole.firm || s.firm, whole.lifts || s.lifts
	}
	return []ruling{whole}
}

// statesPreference reports whether a sentence in lower case says how the user wants things, with no word such as "must".
func statesPreference(sentence string) bool {
	for _, filler := range []string{"ok, ", "also, ", "also ", "and ", "but ", "please ", "i ", "we "} {
		sentence = strings.TrimPrefix(sentence, filler)
	}
	return opensWith(sentence, preferenceOpenings) || hasAny(sentence, preferencePhrases...)
}

// commands reports whether a text gives a rule.
func commands(text string) bool {
	return slices.ContainsFunc(rulings(text), func(r ruling) bool { return r.binds })
}

// A Rule is the user's words, with any later ones that may have changed them.
type Rule struct {
	Citation `json:",inline"`
	Firm     bool       `json:"firm,omitzero"`
	Later    []Citation `json:"later,omitempty"`
}

// addRuling adds to rules, which the caller owns. Whether later words lift a
// rule is for the model to judge, so they are only put beside it.
func addRuling(rules []Rule, at int, r ruling) []Rule {
	quote := Citation{at, r.text}
	if r.lifts && len(rules) > 0 {
		best, most := -1, 0
		if hasAny(strings.ToLower(r.text), backReferences...) {
			best = len(rules) - 1
		}
		topic := stems(r.text)
		for i, rule := range rules {
			if shared := countShared(topic, rule.Text); (shared > 1 || shared == 1 && rule.Firm) && shared >= most && rule.At < at {
				best, most = i, shared
			}
		}
		if best >= 0 {
			later := rules[best].Later
			rules[best].Later = append(slices.Clone(later[max(len(later)-maxLiftings+1, 0):]), quote)
		}
	}
	if !r.binds {
		return rules
	}
	rules = slices.DeleteFunc(rules, func(rule Rule) bool { return rule.Text == r.text })
	if len(rules) == maxRules {
		weakest := max(slices.IndexFunc(rules, func(rule Rule) bool { return !rule.Firm }), 0)
		rules = slices.Delete(rules, weakest, weakest+1)
	}
	return append(rules, Rule{Citation: quote, Firm: r.firm})
}

var commonWords = strings.Fields(`that this with from have what when then than them they there your about never always must should don't doesn't please just
	also only make sure longer anymore more ahead actually instead after again into will would could like want need here`)

// stems returns the starts of the words that say what a text is about.
func stems(text string) (stems []string) {
	const leastBytes, stemBytes = 4, 5
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '\'' }) {
		if runes := []rune(word); spaceless(runes[0]) {
			for i := 1; i < len(runes); i++ {
				stems = append(stems, string(runes[i-1:i+1]))
			}
		} else if len(word) >= leastBytes && !slices.Contains(commonWords, word) {
			stems = append(stems, string(runes[:min(len(runes), stemBytes)]))
		}
	}
	return stems
}

func countShared(stems []string, text string) (shared int) {
	text = strings.ToLower(text)
	for _, stem := range stems {
		if strings.Contains(text, stem) {
			shared++
		}
	}
	return shared
}
