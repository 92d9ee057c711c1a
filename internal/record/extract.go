package record

import (
	"math"
	"strings"
)

// What the agent's work is worth, on the scale of the user's sentences.
var (
	worthOf        = [kinds]float64{changed: 4.5, replied: 4.25, failed: 4, prose: 4, doubtful: 4, noted: 3.25, ran: 2.5, aside: 2, viewed: 1.5}
	worthOfPurpose = map[purpose]float64{committing: 8, acting: 5, checking: 5, writing: 2.5, editing: 3, otherPurpose: 2.5, looking: 1, viewing: 1}
)

const confirmedGain, deniedLoss = 3.5, 2.0

// Digest returns a line for each thing that the user said or the agent did, in
// order, as far as size allows.
func (events Events) Digest(size Size) Digest {
	return compose(size, func(d *draft) {
		for i, e := range events {
			switch e.kind {
			case userSpoke:
				d.addWords(e, events[:i])
			case someoneSpoke:
				d.add(doubtful, quoteLine(e.text, 2*pointBytes))
			case agentAnswered:
				d.addPoints(replied, e.points, substance(e.text)+verdict(events[i+1:]))
				d.markAnswered()
			case agentRemarked:
				d.addPoints(noted, e.points, 0)
			case agentActed:
				d.addAction(e.action)
			case skillLoaded, guideLoaded:
				d.add(aside, "instructions were loaded: "+e.name)
			case somethingElse:
				d.add(aside, e.text)
			}
		}
	})
}

// addWords adds what the user said. A bare reply says nothing without its question, and is left out if it has none.
func (d *draft) addWords(e event, before Events) {
	question := e.name
	bare := e.speech == Prompting || e.speech == Choice
	if n := len(before); bare && n > 0 && before[n-1].kind == agentAnswered {
		option, end := offered(before[n-1].text, e.text, briefBytes*3/2)
		if e.speech == Choice || strings.ContainsAny(end, "?？") {
			question = cleanProse(end)
		}
		if option != "" {
			question = cleanProse(option)
		}
	}
	if e.text == "" || e.speech == Prompting && question == "" {
		return
	}
	k := said
	if e.partial || len(e.text) > shortMessageBytes {
		k = excerpted
	}
	d.addSentences(k, ends(e.text, scanBytes), question)
}

var (
	confirmations = []string{"that's it", "that was it", "that did it", "that worked", "that fixed", "works now", "working now", "fixed it", "did the trick"}
	denials       = []string{"not it", "didn't work", "doesn't work", "didn't help", "still ", "same error", "undo", "undid", "revert"}
)

// verdict is what an answer gains or loses by the user's reply: it was the solution, or a wrong guess.
func verdict(after Events) float64 {
	if len(after) == 0 || after[0].kind != userSpoke {
		return 0
	}
	switch reply := strings.ToLower(prefix(after[0].text, briefBytes/2)); {
	case hasAny(reply, denials...), strings.HasPrefix(reply, "no,"):
		return -deniedLoss
	case hasAny(reply, confirmations...):
		return confirmedGain
	}
	return 0
}

// substance is what an answer gains by its length: a long one reports on much work, and a line only says that a tweak was made.
func substance(answer string) float64 {
	const plainBytes, gainPerDoubling, mostGain = 300, 0.75, 1.5
	return min(gainPerDoubling*math.Log2(max(float64(len(answer))/plainBytes, 1)), mostGain)
}

func (d *draft) addPoints(k kind, points []point, gain float64) {
	for i, p := range points {
		d.addLine(line{Kind: k, Text: prefix(p.text, 4*pointBytes), Worth: tenths(worthOf[k] + p.worth + gain), Joined: i > 0})
		d.entries[len(d.entries)-1].raw = true
	}
}

// markAnswered notes that the agent has answered the user's latest message.
func (d *draft) markAnswered() {
	if d.adrift {
		return
	}
	if d.lastWords < 0 {
		d.answers = true
		return
	}
	for i := d.lastWords; i < len(d.entries) && d.entries[i].Kind.byUser(); i++ {
		d.entries[i].Answered = true
	}
}

func (d *draft) addAction(a *action) {
	l := line{Kind: ran, Text: a.line, With: a.outcome, Worth: tenths(worthOfPurpose[a.purpose])}
	switch {
	case a.status == succeeded && a.role != meaningless:
		return // the brief has what came of it
	case a.status == succeeded && len(a.files) > 0:
		for _, file := range a.files {
			switch a.purpose {
			case viewing:
				d.add(viewed, file)
			case editing:
				d.addLine(line{Kind: changed, Text: file, With: a.change, Worth: tenths(worthOf[changed])})
			default:
				d.addLine(line{Kind: changed, Text: file, Worth: tenths(worthOfPurpose[writing])})
			}
		}
		if a.purpose != checking && a.purpose != committing {
			return
		}
	case a.status == unanswered:
		l.With = "no result"
	case a.status == refused:
		l.Kind, l.Worth = failed, tenths(worthOf[changed])
	case a.status == wentWrong:
		l.Kind = failed
		l.Worth = max(l.Worth, tenths((worthOf[failed]*2+worthOfPurpose[a.purpose])/3))
	}
	d.addLine(l)
}
