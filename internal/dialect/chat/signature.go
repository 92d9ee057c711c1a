package chat

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// signatureField is where Gemini signs the first of a reply's calls. It wants that back on
// the first that it is sent, so where the signed one is pleat's, the agent's first inherits it.
const signatureField = "extra_content"

// signatureAmong returns the signature of the first call that has one, or else last.
func signatureAmong(calls []jsontext.Value, last []byte) []byte {
	for _, raw := range calls {
		if c := jsontree.Decode[said](raw); c.has(signatureField) {
			return c[signatureField]
		}
	}
	return last
}

func signed(call, signature []byte) []byte {
	if signature == nil || jsontree.Decode[said](call).has(signatureField) {
		return call
	}
	return jsontree.With(call, signatureField, signature)
}

func (m said) calls() []jsontext.Value { return jsontree.Decode[[]jsontext.Value](m["tool_calls"]) }

// Withhold implements [api.Withholder].
func (e *encoder) Withhold(f api.Frame) {
	if choices := jsontree.Decode[completion](f.Data).Choices; len(choices) > 0 {
		e.signature = signatureAmong(choices[0].Delta.calls(), e.signature)
	}
}

// withSignature returns the blocks that the agent gets, with the signature of the message that they end in.
func withSignature(blocks []api.Block, last said) []api.Block {
	first := slices.IndexFunc(blocks, func(b api.Block) bool { return b.Holds == message.CallPiece })
	if first < 0 {
		return blocks
	}
	blocks = slices.Clone(blocks)
	blocks[first].Raw = signed(blocks[first].Raw, signatureAmong(last.calls(), nil))
	return blocks
}
