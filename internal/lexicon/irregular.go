package lexicon

import "strings"

// irregular gives the base of the English forms that no stemmer reaches. A
// question asks "did we run", and the record says "ran". Forms that are common
// words in their own right, such as "left" and "bit", are not here.
var irregular = byForm(`
	become became, begin began begun, bend bent, blow blew blown, break broke broken, bring brought, build built, burn burnt,
	buy bought, catch caught, choose chose chosen, come came, deal dealt, dig dug, draw drew drawn, drink drank, drive drove driven,
	eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forbid forbade forbidden,
	forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung,
	hear heard, hide hid hidden, hold held, keep kept, know knew known, lay laid, learn learnt, lend lent, lose lost, make made,
	mean meant, meet met, override overrode overridden, overwrite overwrote overwritten, pay paid, rebuild rebuilt, rerun reran,
	rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold, send sent,
	shake shook shaken, show shown, shrink shrank shrunk, sing sang sung, sink sank sunk, sleep slept, speak spoke spoken,
	spend spent, spin spun, stand stood, steal stole stolen, stick stuck, sweep swept, swim swam swum, take took taken, teach taught,
	tear tore torn, tell told, think thought, throw threw thrown, understand understood, undo undid undone, wake woke woken,
	wear wore worn, win won, withdraw withdrew withdrawn, write wrote written,
	analysis analyses, child children, criterion criteria, foot feet, half halves, index indices, knife knives, man men,
	matrix matrices, mouse mice, shelf shelves, tooth teeth, vertex vertices, wife wives, woman women`)

// byForm reads groups of a base and its forms.
func byForm(groups string) map[string]string {
	bases := map[string]string{}
	for group := range strings.SplitSeq(groups, ",") {
		words := strings.Fields(group)
		for _, form := range words[1:] {
			bases[form] = words[0]
		}
	}
	return bases
}
