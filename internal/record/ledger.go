package record

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/token"
)

// A Ledger remembers the exact names in folded history that the agent is
// likeliest to use again. The zero value is empty, and no method changes it.
type Ledger struct {
	// Names are separated by spaces, the likeliest first.
	Names string `json:"names,omitzero"`
	// Weights say how much each name was used, in hundredths of a use in a call.
	Weights []int `json:"weights,omitzero"`
	// Ages count the messages folded since each name was last used.
	Ages []int `json:"ages,omitzero"`
}

const (
	// What a mention weighs. An agent reuses what it wrote more than what it read.
	writtenWeight = 100
	outputWeight  = 40
	// crowdNames is how many names a text may hold before each counts for less.
	crowdNames = 100
	// freshMessages is the age at which a name is half as likely to be used.
	freshMessages = 15
	// spareLedgers is how many ledgers' worth of names are remembered, since
	// those in view are not shown and old ones come back.
	spareLedgers = 3
	// horizonBytes is how much history is read for each token of the ledger.
	// At a ledger of a tenth of the budget, that is some 25 budgets.
	horizonBytes = 1 << 10
	// horizonMessages is the fewest messages that are read, however large.
	horizonMessages = 16
)

// A mention is a name and its use.
type mention struct {
	name   string
	weight float64
	age    int
	text   int     // the last text that it was counted in
	value  float64 // set by ranked
}

// A tally gathers mentions, from the newest text to the oldest.
type tally struct {
	mentions []mention
	index    map[string]int
	texts    int
	current  []int // the mentions in the latest text
}

// at returns the place of name, adding it at age if it is new.
func (t *tally) at(name string, age int) int {
	i, ok := t.index[name]
	if !ok {
		if t.index == nil {
			t.index = map[string]int{}
		}
		i = len(t.mentions)
		t.index[name] = i
		t.mentions = append(t.mentions, mention{name: name, age: age})
	}
	return i
}

// addText counts each name in text once.
func (t *tally) addText(text string, weight float64, age int) {
	t.texts++
	t.current = t.current[:0]
	scanNames(text, func(name string) {
		if i := t.at(name, age); t.mentions[i].text != t.texts {
			t.mentions[i].text = t.texts
			t.current = append(t.current, i)
		}
	})
	weight /= math.Sqrt(1 + float64(len(t.current))/crowdNames)
	for _, i := range t.current {
		t.mentions[i].weight += weight
	}
}

// ranked sorts the mentions by their likelihood for each token they take.
func (t *tally) ranked() []mention {
	for i := range t.mentions {
		m := &t.mentions[i]
		m.value = math.Sqrt(m.weight) / float64((freshMessages+m.age)*(1+token.Estimate(m.name)))
		if isPath(m.name) {
			m.value /= 2 // its symbols are ranked by themselves too
		}
	}
	slices.SortFunc(t.mentions, func(a, b mention) int {
		if a.value != b.value {
			return cmp.Compare(b.value, a.value)
		}
		return strings.Compare(a.name, b.name)
	})
	return t.mentions
}

// readable returns what the model reads in a piece, unescaped.
func readable(p message.Piece) string {
	if p.Kind == message.CallPiece {
		return p.Name + "\n" + argumentText(p)
	}
	return p.Text
}

// Add returns the ledger after messages, oldest first, have been folded too.
// Tokens is the size it will be shown at, which bounds its state and how far
// back it reads.
func (l Ledger) Add(messages []*message.Message, tokens int) Ledger {
	var t tally
	unread := horizonBytes * tokens
	for age := 0; age < len(messages) && unread > 0; age++ {
		m := messages[len(messages)-1-age]
		unread -= min(len(m.Raw), horizonBytes*tokens/horizonMessages)
		for _, p := range m.Pieces() {
			switch p.Kind {
			case message.TextPiece, message.CallPiece, message.ThinkingPiece:
				t.addText(readable(p), writtenWeight, age)
			case message.ResultPiece, message.OtherPiece:
				t.addText(p.Text, outputWeight, age)
			}
		}
	}
	for i, name := range strings.Fields(l.Names) {
		if i < len(l.Weights) && i < len(l.Ages) {
			at := t.at(name, l.Ages[i]+len(messages))
			t.mentions[at].weight += float64(l.Weights[i])
		}
	}

	var next Ledger
	var names []string
	room := spareLedgers * tokens
	for _, m := range t.ranked() {
		if room -= token.Estimate(m.name); room < 0 {
			break
		}
		names = append(names, m.name)
		next.Weights, next.Ages = append(next.Weights, int(math.Ceil(m.weight))), append(next.Ages, m.age)
	}
	next.Names = strings.Clone(strings.Join(names, " ")) // one name alone would point into its message
	return next
}

// Text returns the likeliest names that visible does not show, separated by
// spaces and within tokens by token.Count. It is empty if there are none.
func (l Ledger) Text(tokens int, visible []*message.Message) string {
	if l.Names == "" || tokens <= 0 {
		return ""
	}
	list := newNameList(strings.Fields(l.Names))
	for _, m := range visible {
		for _, p := range m.Pieces() {
			if p.Kind != message.ThinkingPiece { // which may yet be dropped
				list.exclude(readable(p))
			}
		}
	}
	return list.text(tokens)
}

// A nameList packs ranked names into few tokens.
type nameList struct {
	ranked []string
	wanted map[string]bool
}

func newNameList(ranked []string) nameList {
	wanted := make(map[string]bool, len(ranked))
	for _, name := range ranked {
		wanted[name] = true
	}
	return nameList{ranked, wanted}
}

// exclude leaves out the names that text shows.
func (l nameList) exclude(text string) {
	scanNames(text, func(name string) { delete(l.wanted, name) })
}

// text returns the best names within tokens. A path shows the symbols, the
// folders and the file name in it, so these give their room back to it.
func (l nameList) text(tokens int) string {
	var chosen []string
	costs := map[string]int{} // of the chosen names that no other shows
	room, misses := tokens, 0
	for _, name := range l.ranked {
		if !l.wanted[name] {
			continue
		}
		parts := partsOf(name)
		cost := token.Count(" " + name)
		refund := 0
		for _, part := range parts {
			refund += costs[part]
		}
		if cost-refund > room {
			if misses++; misses == maxMisses {
				break
			}
			continue
		}
		for _, part := range parts {
			delete(costs, part)
			delete(l.wanted, part)
		}
		chosen, costs[name] = append(chosen, name), cost
		room += refund - cost
	}
	chosen = slices.DeleteFunc(chosen, func(name string) bool { return costs[name] == 0 })
	for ; ; chosen = chosen[:len(chosen)-1] {
		if text := strings.Join(chosen, " "); text == "" || token.Count(text) <= tokens {
			return text
		}
	}
}

// partsOf returns the other names that a path shows, each once.
func partsOf(path string) []string {
	if !isPath(path) {
		return nil
	}
	var parts []string
	scanNames(path, func(name string) { parts = append(parts, name) })
	for i := 1; i < len(path)-1; i++ {
		if path[i] == '/' {
			parts = append(parts, path[:i], path[:i+1], path[i+1:])
		}
	}
	slices.Sort(parts)
	return slices.DeleteFunc(slices.Compact(parts), func(part string) bool { return part == path })
}
