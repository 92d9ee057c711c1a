package record

import (
	"slices"
	"strings"
)

// parseDigest reads a digest that store format 1 kept as its text. Text that
// is no digest, such as a summary, is taken by the sentence.
func parseDigest(text string) Digest {
	d := &draft{seen: map[entryKey]bool{}}
	for rest := text; rest != ""; {
		k := kind(slices.IndexFunc(labels[:], func(label string) bool { return strings.HasPrefix(rest, label) }))
		body := rest[len(labels[k]):]
		var first string
		first, rest, _ = strings.Cut(body, "\n")
		switch {
		case k.byUser():
			for strings.HasPrefix(rest, indent) {
				_, rest, _ = strings.Cut(rest, "\n")
			}
			d.addSentences(k, body[:len(body)-len(rest)], "")
		case k.isFiles():
			for path := range strings.SplitSeq(first, fileSeparator) {
				d.add(k, verbatim(path))
			}
		case k == ran || k == failed:
			if call, outcome, _ := strings.Cut(verbatim(first), arrow); call != "" {
				d.addLine(line{Kind: k, Text: call, With: Redact(outcome), Worth: tenths(worthOf[k])})
			}
		case k != prose:
			d.add(k, verbatim(first))
		case first != nothing:
			d.addProse(first)
		}
	}
	for i := range d.entries {
		d.entries[i].shown = true
	}
	return d.chosen()
}

// addProse adds the sentences of a line with no label. One that would gain a
// label by opening a line is quoted.
func (d *draft) addProse(text string) {
	for text = oneLine(text, len(text)); text != ""; text = strings.TrimLeft(text, " ") {
		var sentence string
		sentence, text = cutSentence(text)
		if strings.HasPrefix(sentence, "User") && strings.Contains(sentence, ":") {
			sentence = "“" + sentence + "”"
		}
		d.add(prose, sentence)
	}
}
