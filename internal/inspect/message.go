package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// pageMessages is how many messages of a history are read and sent at once.
const pageMessages = 40

// A shownMessage is one that is ready to be shown.
type shownMessage struct {
	ID   ident.ID `json:"id"`
	Role string   `json:"role"`
	// Tokens is an estimate, since counting would take longer than all the rest.
	Tokens int     `json:"tokens"`
	Pieces []piece `json:"pieces"`
	Raw    string  `json:"raw"`
}

type piece struct {
	Kind      string     `json:"kind"`
	Text      string     `json:"text,omitzero"`
	Name      string     `json:"name,omitzero"`
	Arguments []argument `json:"arguments,omitempty"`
	Failed    bool       `json:"failed,omitzero"`
	// Node is set on the text that stands for one.
	Node ident.ID `json:"node,omitzero"`
}

type argument struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

var pieceKinds = [...]string{
	message.TextPiece: "text", message.CallPiece: "call", message.ResultPiece: "result",
	message.ThinkingPiece: "thinking", message.MediaPiece: "media", message.OtherPiece: "other",
}

// describe gives each of the nodes that m holds a piece of its own.
func describe(m *message.Message, nodes []fold.CutNode) shownMessage {
	d := shownMessage{ID: m.ID, Role: m.Role.String(), Tokens: m.Weight, Raw: string(m.Raw)}
	for _, p := range m.Pieces() {
		shown := piece{Kind: pieceKinds[p.Kind], Text: p.Text, Name: p.Name, Failed: p.Failed}
		if p.Kind == message.CallPiece {
			shown.Text = ""
			for _, a := range p.Arguments() {
				shown.Arguments = append(shown.Arguments, argument(a))
			}
		}
		for p.Kind == message.TextPiece && len(nodes) > 0 && nodes[0].Text != "" {
			before, after, found := strings.Cut(shown.Text, nodes[0].Text)
			if !found {
				break
			}
			d.Pieces = append(d.Pieces, piece{Kind: shown.Kind, Text: before}, piece{Kind: shown.Kind, Text: nodes[0].Text, Node: nodes[0].ID})
			shown.Text, nodes = after, nodes[1:]
		}
		d.Pieces = append(d.Pieces, shown)
	}
	d.Pieces = slices.DeleteFunc(d.Pieces, func(p piece) bool { return p.Kind == pieceKinds[message.TextPiece] && p.Text == "" })
	return d
}

// page returns one page of the history's messages.
func (r *run) page(ctx context.Context, number int) ([]shownMessage, error) {
	parsed, err := catalog.Parsed(ctx, r.store, window(r.messages, number*pageMessages, pageMessages))
	messages := make([]shownMessage, len(parsed))
	for i, m := range parsed {
		messages[i] = describe(m, nil)
	}
	return messages, err
}

// A selection lists messages. Those of the history are given as ranges, which
// the page reads only when it shows them.
type selection struct {
	Parts []part `json:"parts"`
	// Others holds the messages that are not the history's.
	Others map[ident.ID]shownMessage `json:"others,omitempty"`

	// undescribed is what Others is yet to hold.
	undescribed []*message.Message
	nodes       []fold.CutNode
}

// A part is the history's messages from From up to To, or one other message.
type part struct {
	// For another message, From is the index of the one that it stands for, or -1.
	From  int      `json:"from"`
	To    int      `json:"to,omitzero"`
	Other ident.ID `json:"other,omitzero"`
	Why   reason   `json:"why,omitzero"`
}

// A reason says why a message is not the history's. A fate's Change is one too. The page puts it in words.
type reason string

const (
	preamble    reason = "preamble"
	ownTools    reason = "tools"
	otherPrompt reason = "prompt"
	theRecord   reason = "record"
	carried     reason = "carried"
	aside       reason = "aside"
	note        reason = "note"
	afterAside  reason = "joined"
)

func (s *selection) addOriginal(index int) {
	if last := len(s.Parts) - 1; last >= 0 && s.Parts[last].Other.IsZero() && s.Parts[last].To == index {
		s.Parts[last].To++
		return
	}
	s.Parts = append(s.Parts, part{From: index, To: index + 1})
}

func (s *selection) addOther(m *message.Message, index int, why reason) {
	s.Parts = append(s.Parts, part{From: index, Other: m.ID, Why: why})
	s.undescribed = append(s.undescribed, m)
}

// describeOthers fills in Others, which a file does without: it holds each message once.
func (s *selection) describeOthers() {
	s.Others = map[ident.ID]shownMessage{}
	for _, m := range s.undescribed {
		s.Others[m.ID] = describe(m, s.nodes)
	}
}
