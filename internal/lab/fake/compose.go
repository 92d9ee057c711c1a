package fake

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
)

// compose turns the model's reply into a message with ids and signatures.
func (p *Provider) compose(c *Call, reply Reply, next seal) Message {
	if c.Compacting {
		summary := base64.StdEncoding.EncodeToString([]byte(reply.Text))
		return Message{Assistant, []Block{measured(Block{Kind: Opaque, Type: "compaction", ItemID: "cmp_" + c.id, Text: reply.Text, Signature: summary})}}
	}
	if p.cfg.Dialect == DeepSeek {
		reply.Thinking = cmp.Or(reply.Thinking, "Thinking.")
	}
	if c.API == Chat {
		reply = reply.joined()
	}
	w := composer{call: c, dialect: p.cfg.Dialect, next: next, suffix: "_" + c.id, noCallIDs: p.cfg.NoCallIDs}
	for piece := &reply; piece != nil; piece = piece.Then {
		w.think(piece)
		if piece.Text != "" {
			w.add("msg", Block{Text: piece.Text})
		}
		for _, call := range piece.Calls {
			w.invoke(call)
		}
	}
	return Message{Assistant, w.blocks}
}

// joined returns the reply in one piece.
func (r Reply) joined() Reply {
	for ; r.Then != nil; r.Then = r.Then.Then {
		r.Thinking += r.Then.Thinking
		r.Text += r.Then.Text
		r.Calls = slices.Concat(r.Calls, r.Then.Calls)
	}
	return r
}

// A composer writes the blocks of a reply.
type composer struct {
	call    *Call
	dialect Dialect
	// next seals the next thinking, and suffix ends the ids of the next items.
	next      seal
	suffix    string
	blocks    []Block
	calls     int
	spoken    bool
	noCallIDs bool
}

func (w *composer) add(itemPrefix string, b Block) {
	if b.Kind == Text {
		if w.spoken {
			itemPrefix += strconv.Itoa(len(w.blocks))
		}
		w.spoken = true
	}
	if w.call.API == Responses {
		b.ItemID = itemPrefix + w.suffix
	}
	b = measured(b)
	if b.Kind != Thinking {
		w.next.prefix = mix(w.next.prefix, b.sum+uint64(Assistant[0]))
	}
	w.blocks = append(w.blocks, b)
}

func (w *composer) think(piece *Reply) {
	if piece.Thinking == "" && piece.HiddenTokens == 0 {
		return
	}
	b := Block{Kind: Thinking, Text: piece.Thinking}
	if w.call.API == Google {
		w.next.tokens = uint64(piece.HiddenTokens) // the first call's signature holds them
		if piece.Thinking == "" {
			return
		}
	} else if w.call.API != Chat {
		w.next.tokens = uint64(blockFrameTokens + Count(piece.Thinking) + piece.HiddenTokens)
		b.Signature = w.next.signature()
		w.next.previous = w.next.id
		w.next.id = mix(w.next.id, 0) | 1<<63
	}
	id := w.call.id
	if len(w.blocks) > 0 {
		id += "n" + strconv.Itoa(len(w.blocks))
	}
	w.suffix = "_" + id
	w.add("rs", b)
	w.suffix = reasonedMark + id
}

func (w *composer) invoke(call Invocation) {
	c, n := w.call, strconv.Itoa(w.calls)
	b := Block{Kind: ToolCall, Type: "function_call", ID: "call_" + c.id + "_" + n, Name: call.Name, Text: cmp.Or(call.Arguments, "{}")}
	itemPrefix := "fc_"
	if t := slices.IndexFunc(c.Tools, func(t Tool) bool { return t.Name == call.Name }); t >= 0 {
		if b.Namespace = c.Tools[t].Namespace; c.Tools[t].Freeform {
			b.Type, itemPrefix = freeformCall, "ctc_"
		}
	}
	if c.API == Anthropic {
		b.Type, b.ID = "tool_use", "toolu_"+c.id+"_"+n
	}
	if c.API == Google {
		b.Type, b.ID = "", call.Name+idSeparator+b.ID
		if w.noCallIDs {
			b.ID = ""
		}
	}
	if (w.dialect == Gemini && c.API == Chat || c.API == Google) && w.calls == 0 {
		b.Signature = w.next.signature()
	}
	w.calls++
	w.add(itemPrefix+n, b)
}
