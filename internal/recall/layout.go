package recall

import "github.com/pleat/pleat/internal/recall/segment"

// A layout puts the messages that a search may return on one line, at places
// from 0, so that neighbours in a conversation are neighbours on the line.
type layout struct {
	parts []part
	// length is past the last place. Places may be vacant.
	length int
	// messages and tokens are the totals of the parts.
	messages, tokens int
}

// A part is one volume's share of a layout.
type part struct {
	*volume
	placement
	// base is added to each place.
	base int
}

// A placement gives the documents of one volume their places.
type placement struct {
	places           []int32 // by document, or outside
	messages, tokens int     // of those that are not outside
}

const outside = -1

func (l *layout) add(p part) {
	l.parts = append(l.parts, p)
	l.messages += p.messages
	l.tokens += p.tokens
}

// layOutAll places every message in the order stored.
func layOutAll(volumes []*volume) *layout {
	var l layout
	for i, v := range volumes {
		base := 0
		if i > 0 {
			before := volumes[i-1].Documents
			base = l.length - 1 + int(distance(before[len(before)-1], v.Documents[0]))
		}
		l.add(part{v, v.whole, base})
		l.length = base + int(v.whole.places[len(v.Documents)-1]) + 1
	}
	return &l
}

func placeAsStored(documents []segment.Document) placement {
	p := placement{places: make([]int32, len(documents)), messages: len(documents)}
	for i, d := range documents {
		if i > 0 {
			p.places[i] = p.places[i-1] + distance(documents[i-1], d)
		}
		p.tokens += int(d.Length)
	}
	return p
}

// distance tells how far apart to place two messages that were stored one after
// the other. Unless their indexes run on, they are from different conversations.
func distance(a, b segment.Document) int32 {
	if d := b.Index - a.Index; 0 < d && d <= reach {
		return d
	}
	return reach + 1
}
