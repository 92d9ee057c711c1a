package record

import (
	"cmp"
	"maps"
	"math"
	"path"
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
	// Sources say where each name was met. Store format 1 has none.
	Sources []source `json:"sources,omitzero"`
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
	// filesShare is the most of the ledger that files take.
	filesShare = 0.25
	// minHashBytes is the length of the shortest commit id.
	minHashBytes = 7
	// horizonMessages is the fewest messages that are read, however large.
	horizonMessages = 16
)

// A mention is a name and its use.
type mention struct {
	name   string
	weight float64
	age    int
	source source
	text   int     // the last text that it was counted in
	value  float64 // set by ranked
}

// A source is where a name was met. A later one says more for it.
type source int

const (
	inOutput source = iota
	inProse
	inCall
)

// worthListing leaves out what needs no reminder or is no use without its context:
// words, imports, and the modes, hashes and times that fill a tool's output.
func (m mention) worthListing() bool {
	switch rest := m.name[1:]; {
	case isFile(m.name):
		return !opensWith(m.name, []string{"./", "../", "/@"}) && (m.source > inOutput || strings.Contains(m.name, "/"))
	case strings.Trim(rest, "abcdefghijklmnopqrstuvwxyz-") == "":
		return m.source == inCall && strings.Contains(rest, "-")
	case len(m.name) < minHashBytes && isDigit(m.name[0]) && strings.Trim(rest, "0123456789") != "" && strings.ToUpper(rest) != rest:
		return false
	}
	return m.source > inOutput || isCodeSymbol(m.name) || isReference(m.name)
}

func (l Ledger) sourceOf(i int) source {
	if i < len(l.Sources) {
		return l.Sources[i]
	}
	return inOutput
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
func (t *tally) addText(text string, from source, age int) {
	weight := float64(writtenWeight)
	if from == inOutput {
		weight = outputWeight
	}
	t.texts++
	t.current = t.current[:0]
	scanNames(Redact(ends(text, scanBytes)), func(name string) {
		if i := t.at(name, age); t.mentions[i].text != t.texts {
			t.mentions[i].text = t.texts
			t.current = append(t.current, i)
		}
	})
	weight /= math.Sqrt(1 + float64(len(t.current))/crowdNames)
	for _, i := range t.current {
		t.mentions[i].weight += weight
		t.mentions[i].source = max(t.mentions[i].source, from)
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
		var splitter splitter
		for _, p := range m.Pieces() {
			switch {
			case p.Kind == message.TextPiece && m.Role == message.User:
				segments := splitter.split(p)
				t.addText(textOf(segments, typed), inProse, age)
				t.addText(textOf(segments, toolOutput), inOutput, age)
			case p.Kind == message.CallPiece:
				t.addText(readable(p), inCall, age)
			case m.Role == message.Assistant && p.Kind != message.OtherPiece:
				t.addText(p.Text, inProse, age)
			case p.Kind != message.MediaPiece:
				t.addText(p.Text, inOutput, age)
			}
		}
	}
	for i, name := range strings.Fields(l.Names) {
		if i < len(l.Weights) && i < len(l.Ages) && Redact(name) == name {
			at := t.at(name, l.Ages[i]+len(messages))
			t.mentions[at].weight += float64(l.Weights[i])
			t.mentions[at].source = max(t.mentions[at].source, l.sourceOf(i))
		}
	}

	t.mentions = slices.DeleteFunc(t.mentions, func(m mention) bool { return !m.worthListing() })

	var next Ledger
	var names []string
	room := spareLedgers * tokens
	for _, m := range t.ranked() {
		room -= token.Estimate(m.name)
		if room < 0 {
			break
		}
		names = append(names, m.name)
		next.Weights = append(next.Weights, int(math.Ceil(m.weight)))
		next.Ages = append(next.Ages, m.age)
		next.Sources = append(next.Sources, m.source)
	}
	next.Names = strings.Clone(strings.Join(names, " ")) // one name alone would point into its message
	return next
}

// Text returns the likeliest files by folder and then other names, of those that
// visible does not show, within tokens by token.Count. It is empty if there are none.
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
	const filesLabel, usedLabel, seenLabel = "Other files that came up:\n", "Names that the agent or the user wrote: ", "Names seen in files and output: "
	files := slices.DeleteFunc(slices.Clone(list.ranked), func(name string) bool {
		folderKnown := !strings.Contains(name, "/") && len(list.paths[name]) > 1
		return !list.wanted[name] || !isFile(name) || folderKnown
	})
	text, listed := byFolder(files, int(filesShare*float64(tokens))-token.Count(filesLabel))
	if text != "" {
		text = filesLabel + text
	}
	maps.DeleteFunc(list.wanted, func(name string, _ bool) bool { return isFile(name) })
	for _, file := range listed {
		list.exclude(file)
	}
	chosen := strings.Fields(list.text(tokens - token.Count(text+usedLabel+"\n"+seenLabel)))
	written := map[string]bool{}
	for i, name := range list.ranked {
		written[name] = l.sourceOf(i) > inOutput
	}
	for i, label := range [...]string{usedLabel, seenLabel} {
		if names := slices.DeleteFunc(slices.Clone(chosen), func(name string) bool { return written[name] != (i == 0) }); len(names) > 0 {
			text += label + strings.Join(names, " ") + "\n"
		}
	}
	return strings.TrimSuffix(text, "\n")
}

// byFolder lists the first files that fit in tokens, with a line for each
// folder. A file that is also there by a longer or a shorter path is listed once.
func byFolder(files []string, tokens int) (text string, listed []string) {
	var folders []string
	names := map[string][]string{}
	paths := map[string][]string{} // by name
	misses := 0
	for _, file := range files {
		folder, name := path.Split(file)
		if slices.ContainsFunc(paths[name], func(other string) bool {
			return strings.HasSuffix(other, "/"+file) || strings.HasSuffix(file, "/"+other)
		}) {
			listed = append(listed, file)
			continue
		}
		cost := token.Count(" "+name) + 1
		if names[folder] == nil {
			cost += token.Count(folder) + 2
		}
		if cost > tokens {
			misses++
			if misses == maxMisses {
				break
			}
			continue
		}
		if names[folder] == nil {
			folders = append(folders, folder)
		}
		tokens -= cost
		names[folder] = append(names[folder], name)
		paths[name] = append(paths[name], file)
		listed = append(listed, file)
	}
	var b strings.Builder
	for _, folder := range folders {
		if len(names[folder]) > 1 && folder != "" {
			b.WriteString(folder + ": " + strings.Join(names[folder], fileSeparator) + "\n")
		} else {
			b.WriteString(folder + strings.Join(names[folder], fileSeparator) + "\n")
		}
	}
	return b.String(), listed
}

// A nameList packs ranked names into few tokens.
type nameList struct {
	ranked []string
	wanted map[string]bool
	// paths lists the files by their last element, since one file goes by several paths.
	paths map[string][]string
}

func newNameList(ranked []string) nameList {
	l := nameList{ranked, make(map[string]bool, len(ranked)), map[string][]string{}}
	for _, name := range ranked {
		l.wanted[name] = true
		if isFile(name) {
			l.paths[path.Base(name)] = append(l.paths[path.Base(name)], name)
		}
	}
	return l
}

// exclude leaves out the names that text shows.
func (l nameList) exclude(text string) {
	scanNames(text, func(name string) {
		delete(l.wanted, name)
		for _, longer := range l.paths[path.Base(name)] {
			if strings.HasSuffix(longer, name) && strings.Contains(name, "/") || strings.HasSuffix(name, "/"+longer) {
				delete(l.wanted, longer)
			}
		}
	})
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
			misses++
			if misses == maxMisses {
				break
			}
			continue
		}
		for _, part := range parts {
			delete(costs, part)
			delete(l.wanted, part)
		}
		chosen = append(chosen, name)
		costs[name] = cost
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
