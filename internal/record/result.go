package record

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/pleat/pleat/internal/message"
)

func (r *reader) readResult(p message.Piece, index int) {
	a := r.calls[p.CallID]
	if a == nil {
		a = newAction("", nil)
		r.calls[p.CallID] = a
		r.add(event{kind: agentActed, action: a})
	}
	output, notices := trailingNotices(p.Text)
	output = strings.TrimSpace(output)
	a.complete(output, p.Failed)
	a.result = r.id
	switch {
	case a.status == refused:
		r.readFeedback(a, output, p.Failed)
	case p.Failed || opensWithError(output):
	case a.role == asksUser:
		r.readAnswers(a, output)
	case a.role == entersPlanMode:
		r.add(event{kind: modeBegan, name: "plan", text: output})
	case a.role == proposesPlan:
		r.add(event{kind: modeEnded, name: "plan"})
		r.add(event{kind: agentPlanned, text: cmp.Or(a.argument("plan"), output)})
	case a.role == skill && resultOpening.of(output) != skillFollows:
		r.load(skillLoaded, a.argument("name", "skill", "skill_name"), output)
	case a.purpose == viewing && isStub(output):
		a.stub = &stub{r.at, index, p.Text}
	case a.purpose == viewing:
		r.readFile(a.files[0], a.files[0], output)
	case a.purpose == looking && opensWith(a.command, pagingCommands) && !hasAny(a.command, "|", "; ", "\n"):
		// Each page has its own name, so that the second does not replace the first.
		r.readFile(strings.Trim(a.command[strings.LastIndexByte(a.command, ' ')+1:], `"'`), a.command, output)
	}
	// Any tool could end its output with such a notice, so little is taken from one.
	for _, s := range notices {
		switch {
		case s.meaning == unsure, s.meaning == guide && a.purpose == viewing:
			r.readSegment(s, false)
		case s.meaning == notice && !modeOff.MatchString(prefix(s.text, phraseBytes)):
			r.readMode(s.text)
		}
	}
}

// pagingCommands show a part of the file that they name last.
var pagingCommands = []string{"sed -n ", "head ", "nl "}

// readFile notes a file's text under a name, if the file is one of instructions.
func (r *reader) readFile(file, name, output string) {
	switch fileName.of(path.Base(file)) {
	case skill:
		r.load(skillLoaded, name, withoutHeader(output))
	case guide:
		r.load(guideLoaded, name, withoutHeader(output))
	}
}

// readFeedback takes the reason that the user gave for refusing a call. It is
// sure to be the user's only if the tool's own output could not have been there.
func (r *reader) readFeedback(a *action, output string, flagged bool) {
	m, words := resultPhrase.in(output)
	switch {
	case m != feedback || words == "":
	case flagged || a.purpose == editing || a.role != meaningless:
		r.addWords(words, Interjection, "")
	default:
		r.add(event{kind: someoneSpoke, text: words})
	}
}

// answerPair matches "question"="answer".
var answerPair = regexp.MustCompile(`(?s)"(.*?)"="(.*?)"(?:, |\.? ?$|\. )`)

// readAnswers takes what the user replied through a question tool.
func (r *reader) readAnswers(a *action, output string) {
	var questions []string
	for _, argument := range a.arguments {
		if strings.HasSuffix(argument.Key, "question") {
			questions = append(questions, argument.Value)
		}
	}
	lead, output := resultOpening.in(output)
	// Another server's tool may well be called "question".
	sure := lead == answers || hasAny(strings.ToLower(value(a.line, " ")), "user", "followup", "respond")
	add := func(question, answer string) {
		if answer = strings.TrimSpace(answer); answer == "" {
			return
		}
		if !sure {
			r.add(event{kind: someoneSpoke, text: answer})
			return
		}
		// An option's label is the user's pick, and its description tells what that means.
		for i, argument := range a.arguments[:max(len(a.arguments)-1, 0)] {
			if next := a.arguments[i+1]; argument.Value == answer && strings.HasSuffix(next.Key, "description") {
				question += " (" + answer + ": " + next.Value + ")"
			}
		}
		r.addWords(answer, Interjection, cmp.Or(quoteLine(question, 2*pointBytes), "a question"))
	}
	if pairs := answerPair.FindAllStringSubmatch(prefix(output, scanBytes), -1); pairs != nil {
		for _, pair := range pairs {
			add(pair[1], pair[2])
		}
		return
	}
	if words := wrapped(output, typed); words != nil {
		output = words[0].text
	}
	replies := message.Piece{Text: output}.Arguments()
	for i, reply := range replies {
		if len(replies) == len(questions) {
			add(questions[i], reply.Value)
		} else {
			add(strings.Join(questions, " "), reply.Value)
		}
	}
}
