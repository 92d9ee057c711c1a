package record

import (
	"cmp"
	"strings"

	"github.com/pleat/pleat/internal/message"
)

// A Speaker is who a part of a message is from, whatever the message's role.
type Speaker string

// The speakers. A harness writes in the user's name, but is not the user.
const (
	FromUser      Speaker = "user"
	FromAssistant Speaker = "assistant"
	FromTool      Speaker = "tool"
	FromSystem    Speaker = "system"
	FromHarness   Speaker = "harness"
)

// maxNameBytes is the longest name of a tool that any provider takes.
const maxNameBytes = 128

// A Saying is a piece of a message with its speaker. A call's Text has a line for each argument.
type Saying struct {
	message.Piece
	Speaker Speaker
	// Echo marks pleat's own words, such as an earlier recall, which would match better than what it found.
	Echo bool
}

// Sayings tells who said each piece of a message.
func Sayings(role message.Role, pieces []message.Piece) []Saying {
	var sayings []Saying
	var splitter splitter
	for _, p := range pieces {
		s := Saying{Piece: p, Speaker: speakerOf(role, p, &splitter), Echo: isEcho(p)}
		if p.Kind == message.CallPiece {
			s.Text = strings.Join(appendArguments(nil, p), "\n")
		}
		if s.Text != "" || p.Kind == message.CallPiece || p.Kind == message.ResultPiece {
			sayings = append(sayings, s)
		}
	}
	return sayings
}

// Damaged stands for the sayings of a message that the store cannot give.
func Damaged() []Saying {
	return []Saying{{Piece: message.Piece{Text: "This message is damaged in the store, and cannot be read."}, Speaker: "unknown", Echo: true}}
}

func speakerOf(role message.Role, p message.Piece, s *splitter) Speaker {
	switch {
	case p.Kind == message.CallPiece:
		return FromAssistant
	case p.Kind == message.ResultPiece, p.CallID != "":
		return FromTool
	case role == message.User && p.Kind == message.TextPiece:
		switch segments := s.split(p); {
		case textOf(segments, typed) != "":
			return FromUser
		case textOf(segments, toolOutput) != "":
			return FromTool
		}
		return FromHarness
	}
	return Speaker(role.String())
}

// UserWords returns what the user typed in a text, less what a harness added.
func UserWords(text string) string {
	return textOf(new(splitter).split(message.Piece{Text: text}), typed)
}

// Label says who spoke and how, as the Kind of a Heading.
func (s Saying) Label() string {
	switch s.Kind {
	case message.CallPiece:
		return "assistant called " + plainName(s.Name)
	case message.ResultPiece:
		if s.Failed {
			return "tool error"
		}
		return "tool result"
	case message.ThinkingPiece:
		return "assistant thinking"
	case message.MediaPiece, message.OtherPiece:
		return string(s.Speaker) + " attached"
	}
	return string(s.Speaker)
}

// plainName keeps a tool's name from ending its heading.
func plainName(name string) string {
	return cmp.Or(strings.Map(func(r rune) rune {
		if r < 0x80 && !breaksWords(byte(r)) && r != ':' || r == '.' {
			return r
		}
		return '_'
	}, prefix(name, maxNameBytes)), "a tool")
}

// QuoteMessage returns all of a message, and the Kind of the Heading that it
// needs. Each saying after the first has its own.
func QuoteMessage(number int, sayings []Saying) (kind, text string) {
	if len(sayings) == 0 {
		return "empty", ""
	}
	var b strings.Builder
	b.WriteString(Quote(sayings[0].Text) + "\n")
	for _, s := range sayings[1:] {
		b.WriteString(Headed(Heading{Number: number, Kind: s.Label()}, Quote(s.Text)))
	}
	return sayings[0].Label(), strings.TrimSuffix(b.String(), "\n")
}
