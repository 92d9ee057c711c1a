package messagetest

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/message"
)

// A Grafter puts the parts of some JSON texts into others. The result is always
// JSON, and so gets past the syntax, where most changes of single bytes stop.
type Grafter struct {
	scions  []site
	byPlace map[string][]site
}

// A site is a value within a JSON text.
type site struct {
	text string
	// from is where its name begins if it has one, and otherwise start.
	from, start, end int
	// place is its name, or for an item its list's place and "[]".
	place string
}

func (s site) value() string { return s.text[s.start:s.end] }
func (s site) named() bool   { return s.from < s.start }

// NewGrafter returns a Grafter that takes parts from the donors. It passes over those that are not JSON.
func NewGrafter(donors ...string) *Grafter {
	g := &Grafter{byPlace: map[string][]site{}}
	for _, donor := range donors {
		for _, s := range sitesOf(donor) {
			g.scions, g.byPlace[s.place] = append(g.scions, s), append(g.byPlace[s.place], s)
		}
	}
	return g
}

const (
	// editBytes of a script choose one edit: its kind, its site and its scion.
	editBytes = 5
	maxEdits  = 8
	// longWords make a text that a small budget has to clip.
	longWords = 700
)

var edgeValues = []string{
	`null`, `""`, `" "`, `[]`, `{}`, `true`, `0`, `-1`, `0.5`, `1e999`, `4294967295`, `9223372036854775807`, `"\ud800\u0000"`, "\"\xff\"",
}

// Script returns a random script of that many edits.
func Script(r *rand.Rand, edits int) []byte {
	script := make([]byte, edits*editBytes)
	for i := range script {
		script[i] = byte(r.Uint32())
	}
	return script
}

// Edit returns stock with the edits that a script stands for. Any bytes are a script.
func (g *Grafter) Edit(stock string, script []byte) string {
	for script = script[:min(len(script), maxEdits*editBytes)]; len(script) >= editBytes; script = script[editBytes:] {
		if sites := sitesOf(stock); len(sites) > 0 {
			at := sites[int(binary.LittleEndian.Uint16(script[1:]))%len(sites)]
			stock = g.edit(at, script[0], int(binary.LittleEndian.Uint16(script[3:])))
		}
	}
	return stock
}

func (g *Grafter) edit(at site, kind byte, choice int) string {
	stranger, peer := g.scions[choice%len(g.scions)], at
	if peers := g.byPlace[at.place]; len(peers) > 0 {
		peer = peers[choice%len(peers)]
	}
	replace := func(value string) string { return at.text[:at.start] + value + at.text[at.end:] }
	follow := func(s site) string {
		if at.named() != s.named() {
			return at.text
		}
		return replace(at.value() + "," + s.text[s.from:s.end])
	}
	switch kind % 8 {
	case 0:
		return replace(peer.value())
	case 1:
		return replace(stranger.value())
	case 2:
		return replace(edgeValues[choice%len(edgeValues)])
	case 3:
		return follow(peer)
	case 4:
		return follow(stranger)
	case 5:
		return follow(at)
	case 6:
		if text, ok := strings.CutSuffix(at.value(), `"`); ok {
			return replace(text + strings.Repeat(" word", longWords*(1+choice%3)) + `"`)
		}
	}
	before, after := strings.TrimSpace(at.text[:at.from]), strings.TrimSpace(at.text[at.end:])
	if rest, ok := strings.CutPrefix(after, ","); ok {
		return before + rest
	}
	return strings.TrimSuffix(before, ",") + after
}

// sitesOf lists all that a JSON text holds, or nothing if it is not one.
func sitesOf(text string) (sites []site) {
	lenient := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	if !jsontext.Value(text).IsValid(lenient...) {
		return nil
	}
	d := jsontext.NewDecoder(strings.NewReader(text), lenient...)
	next := func() int { return len(text) - len(strings.TrimLeft(text[d.InputOffset():], ",: \t\r\n")) }
	var walk func(place string)
	walk = func(place string) {
		opening, _ := d.ReadToken() // it is valid
		kind := opening.Kind()
		if kind != '{' && kind != '[' {
			return
		}
		for d.PeekKind() != '}' && d.PeekKind() != ']' {
			s := site{text: text, from: next(), place: place + "[]"}
			if kind == '{' {
				name, _ := d.ReadToken()
				s.place = name.String()
			}
			s.start = next()
			walk(s.place)
			s.end = int(d.InputOffset())
			sites = append(sites, s)
		}
		_, _ = d.ReadToken()
	}
	walk("")
	return sites
}

// MessageGrafter returns a Grafter of messages in one format, or with Unknown in any.
// Its stock is a list of messages.
func MessageGrafter(f message.Format) *Grafter {
	var donors []string
	for _, s := range Shapes {
		if f == message.Unknown || s.Format == f || s.Format == message.Unknown {
			donors = append(donors, "["+s.Raw+"]")
		}
	}
	generated := Conversation(rand.New(rand.NewPCG(0, 0)), f, Options{Tokens: 10, Compactions: true})
	return NewGrafter(append(donors, string(message.AppendArray(nil, generated)))...)
}
