package record

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// Events is what happened in a run of whole rounds, as digests and the brief need it.
type Events []event

// An event is one thing that was said or done.
type event struct {
	kind eventKind
	// at is the index of its message, and id names that.
	at   int
	id   ident.ID
	text string
	// name is that of instructions or a mode, or the question that the user answered.
	name string

	partial bool       // of userSpoke: text is parts of a long message
	speech  SpeechKind // of userSpoke
	rules   []ruling   // of userSpoke
	points  []point    // of agentAnswered and agentRemarked
	action  *action    // of agentActed
}

type eventKind uint8

const (
	userSpoke      eventKind = iota
	someoneSpoke             // perhaps the user
	agentAnswered            // with prose that no call follows
	agentRemarked            // beside a call
	agentActed               // with a call
	agentPlanned             // in prose
	skillLoaded              // for the task in hand
	guideLoaded              // to stand
	modeBegan                // such as plan mode
	modeEnded                // by name
	harnessPrompts           // with a message of nothing but notices
	somethingElse            // a system message, an attachment
)

// Read returns the events of messages, of which the first has that index.
func Read(messages []*message.Message, first int) Events {
	r := reader{calls: map[string]*action{}}
	r.read(messages, first)
	return r.events
}

// Within returns the events of the messages from one index up to another.
func (events Events) Within(from, to int) Events {
	find := func(index int) int {
		i, _ := slices.BinarySearchFunc(events, index, func(e event, index int) int { return e.at - index })
		return i
	}
	return events[find(from):find(max(from, to))]
}

type reader struct {
	events Events
	calls  map[string]*action // the latest with each ID
	at     int
	id     ident.ID
	skims  bool
}

func (r *reader) add(e event) {
	e.at, e.id = r.at, r.id
	r.events = append(r.events, e)
}

func (r *reader) read(messages []*message.Message, first int) {
	var previous *message.Message
	for i, m := range messages {
		r.at, r.id = first+i, m.ID
		r.readMessage(previous, m)
		previous = m
	}
}

func (r *reader) readMessage(previous, m *message.Message) {
	pieces := m.Pieces()
	var loaded []string // tools, which come ahead of the result that they are in
	for i, p := range pieces {
		switch {
		case p.Kind == message.ThinkingPiece:
		case p.Kind == message.CallPiece:
			r.readCall(p)
		case p.Kind == message.ResultPiece:
			r.readResult(p, i)
			r.calls[p.CallID].addLoaded(loaded)
			loaded = nil
		case p.Kind == message.OtherPiece && m.Has(message.LoadsTools) && m.Has(message.Result):
			loaded = append(loaded, p.Text)
		case p.Kind != message.TextPiece:
			r.add(event{kind: somethingElse, text: quoteLine(p.Text, outcomeBytes)})
		case m.Role == message.Assistant:
			r.readProse(agentAnswered, p.Text)
		case m.Role == message.System:
			r.readMode(p.Text)
			if noticePhrase.of(p.Text) != fleeting {
				r.add(event{kind: somethingElse, text: quoteLine("system message: "+prefix(p.Text, proseStartBytes), pointBytes)})
			}
		}
	}
	if m.Role != message.User || !m.Has(message.Text|message.Image) {
		return
	}
	speech, segments := listen(previous, m, pieces)
	if speech.Typed != "" || speech.Kind == Attachment {
		r.addWords(speech.Typed, speech.Kind, "")
	}
	for _, s := range segments {
		r.readSegment(s, speech.Kind == NewRequest)
	}
	onlyNotices := len(segments) > 0 && !slices.ContainsFunc(segments, func(s segment) bool { return s.meaning != notice })
	if speech.Kind == Silence && onlyNotices && !m.Has(message.Result) {
		r.add(event{kind: harnessPrompts, text: joinTexts(pieces)})
	}
}

func (r *reader) addWords(text string, speech SpeechKind, question string) {
	r.add(event{kind: userSpoke, text: text, speech: speech, name: question, rules: rulings(text)})
}

// readSegment takes what is not the user's in a user message, which may also hold a request.
func (r *reader) readSegment(s segment, withRequest bool) {
	switch s.meaning {
	case unsure:
		r.add(event{kind: someoneSpoke, text: s.text})
	case skill:
		r.load(skillLoaded, s.name, s.text)
	case guide:
		r.load(guideLoaded, s.name, s.text)
	case ownSummary:
		r.add(event{kind: agentRemarked, points: points(s.text)})
	case toolOutput:
		a := r.proseCall(s.name)
		a.complete(s.text, false)
		a.result = r.id
	case notice:
		if !r.readMode(s.text) && withRequest && noticePhrase.of(s.text) != fleeting && commands(s.text) {
			r.load(skillLoaded, "", s.text)
		}
	}
}

// load notes instructions. Those that come without a name go by their first line.
func (r *reader) load(kind eventKind, name, text string) {
	name = cmp.Or(name, value(strings.TrimSpace(text), "\n"))
	r.add(event{kind: kind, name: quoteLine(name, briefBytes), text: text})
}

var (
	modeOff = regexp.MustCompile(`(?i)\b(?:exited|left|changed from|no longer in) (\w+) (?:mode|to)\b|\b(\w+) mode (?:is |has |was )?(?:now |been )?(?:off|over|ended|disabled|exited|no longer)\b`)
	modeOn  = regexp.MustCompile(`(?i)\b(\w+) (?:mode|output style) (?:is )?(?:still |now )?(?:on|active|enabled)\b|\b(?:entered|are (?:now )?in) (\w+) mode\b`)
)

// readMode notes a notice that switches a mode, and reports whether it does.
func (r *reader) readMode(text string) bool {
	start := prefix(text, phraseBytes)
	if !hasAny(start, "mode", "Mode", "MODE", "output style") {
		return false
	}
	kind, match := modeEnded, modeOff.FindStringSubmatch(start)
	if match == nil {
		kind, match = modeBegan, modeOn.FindStringSubmatch(start)
	}
	if match != nil {
		r.add(event{kind: kind, name: strings.ToLower(match[1] + match[2]), text: text})
	}
	return match != nil
}

func (r *reader) readProse(kind eventKind, text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	for _, c := range bySign[ownElement] {
		if _, inner, ok := strings.Cut(text, "<"+c.text+">"); ok {
			inner, _, _ = strings.Cut(inner, "</"+c.text+">")
			r.readOwnElement(c.meaning, inner)
		}
	}
	read := text
	if r.skims {
		read = strings.Clone(shorten(text, skimBytes))
	}
	r.add(event{kind: kind, text: text, points: points(read)})
}

// readOwnElement takes a plan or a checklist that the agent gave without a tool of its own.
func (r *reader) readOwnElement(m meaning, text string) {
	switch {
	case m == proposesPlan:
		r.add(event{kind: agentPlanned, text: strings.TrimSpace(text)})
	case m == writesTodo && appendChecklist(nil, text) != nil:
		r.add(event{kind: agentActed, action: &action{role: writesTodo, status: succeeded, arguments: []message.Argument{{Value: text}}}})
	}
}

// demoteAnswer makes a remark of prose that turns out to go with a call, and returns it.
func (r *reader) demoteAnswer() (prose string) {
	for i := len(r.events) - 1; i >= 0 && r.events[i].kind == agentAnswered; i-- {
		r.events[i].kind = agentRemarked
		prose = cmp.Or(prose, r.events[i].text)
	}
	return prose
}

func (r *reader) readCall(p message.Piece) {
	r.demoteAnswer()
	arguments := p.Arguments()
	for _, argument := range arguments {
		r.readOwnElement(ownElement.of(argument.Key), argument.Value)
	}
	a := newAction(p.Name, arguments)
	r.calls[p.CallID] = a
	switch a.role {
	case thinks:
		r.readProse(agentRemarked, a.argument("thought"))
	case finishes:
		r.readProse(agentAnswered, a.argument("message", "result"))
	default:
		r.add(event{kind: agentActed, action: a})
	}
}

// proseCall returns the action for output that came as text. The call is named
// by the harness, or else is the last block of code in the agent's prose.
func (r *reader) proseCall(named string) *action {
	if n := len(r.events); n > 0 && r.events[n-1].kind == agentActed && r.events[n-1].at == r.at {
		return r.events[n-1].action // a result may have many blocks
	}
	name, subject, _ := strings.Cut(named, " for ")
	argument := message.Argument{Key: "command", Value: strings.Trim(subject, "'")}
	if blocks := strings.Split(r.demoteAnswer(), "```"); named == "" && len(blocks) > 2 {
		name, argument.Value, _ = strings.Cut(blocks[len(blocks)-2], "\n")
	} else if strings.Contains(name, "file") {
		argument.Key = "path"
	}
	a := newAction(name, []message.Argument{argument})
	r.add(event{kind: agentActed, action: a})
	return a
}
