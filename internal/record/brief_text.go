package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/token"
)

// A Setting is the view that a brief is written for.
type Setting struct {
	// Tail is the index at which the raw tail begins, and Kept lists the messages before it that are in view.
	Tail int
	Kept []int
	// First is the number that a person would give the message at index 0.
	First  int
	Recall Recall
	// Notes is the part of the brief that a model wrote, if one did.
	Notes string
}

func (s Setting) shows(index int) bool { return index >= s.Tail || slices.Contains(s.Kept, index) }

func (s Setting) number(index int) string { return fmt.Sprint("message ", s.First+index) }

const (
	briefOpen  = "<pleat-brief>\nHow things stand. Where this and the history above differ, this holds; the messages after the record hold over both.\n"
	briefClose = "</pleat-brief>\n"

	// No one kind may crowd out the others.
	rulesShare   = 0.4
	changedShare = 0.15
	// leastQuoteTokens is the least of a long text that is worth showing.
	leastQuoteTokens = 60
)

// A section is a part of the brief, in the order in which they are shown.
type section uint8

const (
	rulesSection section = iota
	loadedSection
	requestSection
	planSection
	notesSection
	changedSection
	checksSection
	commitsSection
	refusalsSection
	briefSections
)

var headings = [briefSections]string{
	rulesSection:    "The user's own words on what to do or avoid. Some were for one task only, and later words override earlier ones:\n",
	checksSection:   "Latest test runs:\n",
	commitsSection:  "Latest commits:\n",
	refusalsSection: "Refused or stopped, and not done since:\n",
}

// A briefing is a brief's text in the making.
type briefing struct {
	Setting
	room  int
	items [briefSections][]item
}

type item struct {
	at   int
	text string
}

// Text returns what a view does not show of the brief, within tokens by
// token.Count. Room goes first to what the agent must not get wrong. Each long
// text is sure of room for its handle, and takes what is left at the end.
func (b Brief) Text(tokens int, s Setting) string {
	w := &briefing{Setting: s, room: tokens - token.Count(briefOpen+briefClose)}
	urgent, others := w.longTexts(b)
	for _, long := range urgent {
		long.reserve(w)
	}
	w.addRequests(b)
	rulesRoom := w.addRules(b.Rules, true, int(rulesShare*float64(tokens)))
	for _, long := range others {
		long.reserve(w)
	}
	for i, long := range urgent {
		long.write(w, w.room/min(len(urgent)-i+1, 2))
	}
	w.addChanged(b.Changed, int(changedShare*float64(tokens)))
	w.addOutcomes(refusalsSection, b.Refusals)
	w.addOutcomes(checksSection, b.Checks)
	w.addOutcomes(commitsSection, b.Commits)
	w.addRules(b.Rules, false, min(rulesRoom, w.room/2))
	for _, long := range slices.Concat(urgent, others) {
		long.write(w, w.room)
	}

	var text strings.Builder
	for section, items := range w.items {
		slices.SortStableFunc(items, func(a, b item) int { return a.at - b.at })
		for i, item := range items {
			if i == 0 {
				text.WriteString(headings[section])
			}
			text.WriteString(item.text)
		}
	}
	if text.Len() == 0 {
		return ""
	}
	return briefOpen + text.String() + briefClose
}

// add adds a text if there is room, and returns what that took.
func (w *briefing) add(s section, at int, text string) (tokens int) {
	tokens = token.Count(text)
	if len(w.items[s]) == 0 {
		tokens += token.Count(headings[s])
	}
	if tokens > w.room {
		return 0
	}
	w.room -= tokens
	w.items[s] = append(w.items[s], item{at, text})
	return tokens
}

func (w *briefing) addRequests(b Brief) {
	for _, r := range slices.Backward(b.Replies) {
		words := cmp.Or(indented(defuse(r.Text)), "(only an attachment)")
		switch {
		case r.Unsure && !w.shows(r.At):
			w.add(requestSection, r.At, fmt.Sprintf("In %s, this came as if from the user, but a tool could have written it: %s\n", w.number(r.At), words))
		case r.Question.Text == "" && r.At < w.Tail && !w.shows(r.At):
			w.add(requestSection, r.At, fmt.Sprintf("In %s the user added: %s\n", w.number(r.At), words))
		case r.Question.Text != "" && r.Question.At < w.Tail:
			w.add(requestSection, r.At, fmt.Sprintf("The agent said:\n%sIn %s the user replied: %s\n", quoted(r.Question.Text), w.number(r.At), words))
		}
	}
	answered := func(which string, r Request) {
		if r.Answer.Text != "" && w.shows(r.At) && !w.shows(r.Answer.At) {
			w.add(requestSection, r.At, fmt.Sprintf("The agent replied to the user's %s request in %s: %s\n", which, w.number(r.Answer.At), defuse(r.Answer.Text)))
		}
	}
	answered("latest", b.Latest)
	answered("first", b.First)
	if b.First.Made && b.First.Answer.Text == "" && b.First.At < w.Tail && w.shows(b.First.At) {
		w.add(requestSection, b.First.At, "The user's first request had no answer before the user's next one.\n")
	}
	for _, mode := range b.Modes {
		if mode.Text == "" && mode.At < w.Tail {
			w.add(loadedSection, mode.At, fmt.Sprintf("The %s mode ended in %s.\n", mode.Name, w.number(mode.At)))
		}
	}
}

// addRules adds the firm rules or the others, the newest first, and returns what is left of tokens.
func (w *briefing) addRules(rules []Rule, firm bool, tokens int) int {
	for _, rule := range slices.Backward(rules) {
		if rule.Firm != firm || rule.At >= w.Tail || w.shows(rule.At) && len(rule.Later) == 0 {
			continue
		}
		lines := fmt.Appendf(nil, "- (%d) %s\n", w.First+rule.At, defuse(rule.Text))
		for _, later := range rule.Later {
			lines = fmt.Appendf(lines, "%sLater (%d): %s\n", indent, w.First+later.At, defuse(later.Text))
		}
		if text := string(lines); token.Count(text) <= tokens {
			tokens -= w.add(rulesSection, rule.At, text)
		}
	}
	return tokens
}

func (w *briefing) addChanged(files []string, tokens int) {
	newest := slices.Clone(files)
	slices.Reverse(newest)
	list, listed := byFolder(newest, tokens)
	if more := len(files) - len(listed); more > 0 {
		list += fmt.Sprintf("and %d more\n", more)
	}
	if len(listed) > 0 {
		w.add(changedSection, 0, "Files changed, the latest first:\n"+defuse(list))
	}
}

func (w *briefing) addOutcomes(s section, outcomes []Outcome) {
	for _, o := range slices.Backward(outcomes) {
		text := shorten(o.Call, briefBytes) + arrow + o.Text
		if s == commitsSection {
			text = o.Text
		}
		if o.At < w.Tail {
			w.add(s, o.At, fmt.Sprintf("- (%d) %s\n", w.First+o.At, defuse(text)))
		}
	}
}

// A longText is shown whole, or else by its start and its handle.
type longText struct {
	Loaded
	section section
	title   string
	// shorter, unless empty, is what to show if the text does not fit.
	shorter string
	// place is where in its section it is, once it has one, and tokens what it takes there.
	place, tokens int
}

// longTexts lists those that the view lacks: first the ones for the work in hand, and each kind newest first.
func (w *briefing) longTexts(b Brief) (urgent, others []*longText) {
	add := func(current bool, long longText) {
		switch {
		case long.Text == "" && !long.Partial || w.shows(long.At):
		case current:
			urgent = append(urgent, &long)
		default:
			others = append(others, &long)
		}
	}
	for _, mode := range b.Modes {
		add(true, longText{Loaded: mode, section: loadedSection, title: fmt.Sprintf("The %s mode is still on, as the harness said", mode.Name)})
	}
	todo := Loaded{Citation: Citation{b.Todo.Since, b.Todo.text(false)}, Handle: b.Todo.Handle}
	add(true, longText{Loaded: todo, section: planSection, title: "The agent's todo list", shorter: b.Todo.text(true)})
	add(true, longText{Loaded: Loaded{Citation: Citation{-1, w.Notes}}, section: notesSection, title: "A model's notes on the work"})
	add(true, longText{Loaded: b.Prompt, section: requestSection, title: "The harness, not the user, began the current turn with this"})
	add(b.Plan.At >= b.Latest.At || !b.Todo.finished(), longText{Loaded: b.Plan, section: planSection, title: "The agent's latest plan, from " + w.number(b.Plan.At)})
	for _, s := range slices.Backward(b.Skills) {
		title := "Instructions loaded for an earlier request"
		if s.At >= b.Latest.At {
			title = "Instructions loaded for the latest request"
		}
		add(s.At >= b.Latest.At, longText{Loaded: s, section: loadedSection, title: title + s.source()})
	}
	for _, g := range slices.Backward(b.Guides) {
		add(true, longText{Loaded: g, section: loadedSection, title: "Standing instructions that were loaded" + g.source()})
	}
	return urgent, others
}

// source names a text, unless it opens with its name.
func (l Loaded) source() string {
	if strings.HasPrefix(l.Text, strings.TrimSuffix(l.Name, ellipsis)) && !l.Partial {
		return ""
	}
	return " (" + defuse(l.Name) + ")"
}

func (l *longText) pointer(w *briefing) string {
	if l.Handle == (ident.ID{}) {
		return l.title + ", in part"
	}
	return l.title + "; " + w.Recall.pointer(l.Handle)
}

// reserve gives the text a place that has only its handle.
func (l *longText) reserve(w *briefing) {
	l.place = len(w.items[l.section])
	l.tokens = w.add(l.section, l.At, l.pointer(w)+".\n")
}

// write puts as much of the text in its place as takes up to that many more tokens.
func (l *longText) write(w *briefing, more int) {
	if l.tokens == 0 || l.Text == "" {
		return
	}
	room := l.tokens + more
	text := l.title + ":\n" + quoted(l.Text)
	if l.Partial || token.Count(text) > room {
		left := room - token.Count(l.pointer(w)+":\n"+quoted(" "+ellipsis)) - 2
		if left < leastQuoteTokens {
			return
		}
		whole := defuse(cmp.Or(l.shorter, l.Text))
		start := fitEdge(whole, left, wordPrefix)
		if l.Partial || start != whole {
			start += " " + ellipsis
		}
		text = l.pointer(w) + ":\n" + quoted(start)
	}
	if tokens := token.Count(text); tokens <= room {
		w.room -= tokens - l.tokens
		l.tokens = tokens
		w.items[l.section][l.place].text = text
	}
}

// quoted frames a text of many lines, which cannot close that frame.
func quoted(text string) string { return "<pleat-quote>\n" + defuse(text) + "\n</pleat-quote>\n" }
