package lexicon

import (
	"slices"
	"strings"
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
	earlier previous previously originally exactly exact conversation session`)

// Emphasis returns the share of its rarity that a term of a question deserves.
func Emphasis(term string) float32 {
	if slices.Contains(framing, term) {
		return framingShare
	}
	return 1
}
