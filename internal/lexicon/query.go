package lexicon

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// stopWords frame an English question and say nothing of its subject. Questions
// hold them far more often than other text does, so rarity alone overrates them.
var stopWords = strings.Fields(`
	a an the this that these those some any each every such own same other another
	i me my mine myself we us our ours you your yours he him his she her hers it its they them their theirs
	what which who whom whose when where why how many much often
	am is are was were be been being do does did doing have has had having
	can could will would shall should might must
	and or but nor so if then than as because while although whether
	of in on at to for from by with about into onto over under up down out off between through during before after since until
	there here also just very too not no please
	s t d m ll re ve don didn doesn isn wasn`)

// Query returns the distinct terms to look for, in order. Stop words are left
// out unless there is nothing else, or capitals make them names, as in "IT".
func Query(text string) []string {
	var telling, common []string
	seen := map[string]bool{}
	shouted := text == strings.ToUpper(text)
	for _, token := range Tokens(text) {
		isName := !shouted && len(token) > 1 && token == strings.ToUpper(token)
		if !isName && slices.Contains(stopWords, strings.ToLower(token)) {
			common = append(common, Terms(token)...)
			continue
		}
		for _, term := range Terms(token) {
			if !seen[term] {
				seen[term] = true
				telling = append(telling, term)
			}
		}
	}
	if len(telling) > 0 {
		return telling
	}
	slices.Sort(common)
	return slices.Compact(common)
}

// framingShare is the weight of a word that frames a question, against one of its subject.
const framingShare = 0.3

// framing holds the words in which a question speaks of the conversation
// itself. The message that answers it seldom has them.
var framing = Query(`user assistant agent say tell ask mention suggest recommend want decide talk discuss remind remember recall
	earlier previous previously originally exactly exact conversation session again`)

// particles are the Chinese characters that do the work of stop words. They
// are also parts of words and names, so they are not left out.
const particles = "的了是在有和就都也还吗呢吧呀啊哦嗯哈你我他她它们这那哪什么谁个些说之"

// Emphasis returns the share of its rarity that a term of a question deserves.
func Emphasis(term string) float32 {
	if slices.Contains(framing, term) || strings.ContainsAny(term, particles) {
		return framingShare
	}
	return 1
}

// Straddles reports whether a term pairs a particle with its neighbour, and so
// is most likely no word: that a text lacks it says little.
func Straddles(term string) bool {
	return utf8.RuneCountInString(term) > 1 && strings.ContainsAny(term, particles)
}

// Asks reports whether a text has a question, or speaks of the conversation itself.
func Asks(text string) bool {
	return strings.ContainsAny(text, "?？؟") || slices.ContainsFunc(Query(text), func(term string) bool { return slices.Contains(framing, term) })
}
