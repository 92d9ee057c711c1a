package fake

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"
)

// A seal is what a signature says of its thinking. It is all in the signature,
// so thinking stays valid from one Provider to the next.
type seal struct {
	id       uint64 // never 0
	prefix   uint64 // the system prompt, the tools and all earlier content but thinking
	previous uint64 // the id of the thinking before it, or 0
	model    uint64
	tokens   uint64
}

const (
	sealBytes = 5 * 8
	// Real signatures hold the thinking itself, so their length follows its size.
	signatureBytesPerToken = 3
)

func (s seal) signature() string {
	raw := make([]byte, 0, sealBytes+signatureBytesPerToken*s.tokens+8+crc32.Size)
	for _, field := range [...]uint64{s.id, s.prefix, s.previous, s.model, s.tokens} {
		raw = binary.LittleEndian.AppendUint64(raw, field)
	}
	for filler := s.id; len(raw) < sealBytes+signatureBytesPerToken*int(s.tokens); filler = mix(filler, 0) {
		raw = binary.LittleEndian.AppendUint64(raw, filler)
	}
	return base64.StdEncoding.EncodeToString(binary.LittleEndian.AppendUint32(raw, crc32.ChecksumIEEE(raw)))
}

// openSeal returns the zero seal for a signature that is damaged or another provider's.
func openSeal(signature string) seal {
	raw, err := base64.StdEncoding.DecodeString(signature)
	end := len(raw) - crc32.Size
	if err != nil || end < sealBytes || crc32.ChecksumIEEE(raw[:end]) != binary.LittleEndian.Uint32(raw[end:]) {
		return seal{}
	}
	field := func(i int) uint64 { return binary.LittleEndian.Uint64(raw[8*i:]) }
	return seal{field(0), field(1), field(2), field(3), field(4)}
}

// A layout is the blocks that the model sees, in order: tools, system prompt, messages.
type layout []placed

type placed struct {
	*Block
	role Role // empty ahead of the messages
}

func (l layout) tokens() (sum int) {
	for _, b := range l {
		sum += b.Tokens
	}
	return sum
}

// withheld is stale thinking that did not fail its request.
type withheld struct {
	path, itemID string
	cause        string // "prefix" or "model"
	allowed      bool   // the model saw it all the same
}

// maxAdopted bounds the foreign thinking blocks that a binder remembers.
const maxAdopted = 1 << 20

// A binder checks thinking against the history that it stands in.
type binder struct {
	foreign, allowStale, shared bool
	unbound                     bool // the server signs nothing

	adopted map[uint64]seal // foreign thinking, by the hash of its signature
}

// bind lays out what the model sees of a request, notes its bad and stale
// thinking, and returns the seal for the thinking of its reply.
func (bi *binder) bind(c *Call, out *layout) seal {
	l := (*out)[:0]
	here := seal{prefix: c.params.boundSalt, model: c.params.model}
	for _, head := range [...][]Block{c.toolBlocks, c.System} {
		for i := range head {
			l = append(l, placed{Block: &head[i]})
			here.prefix = mix(here.prefix, head[i].sum)
		}
	}
	signed := c.API != Chat && c.API != Google && !bi.unbound
	turn, turnStart := -1, len(l) // Anthropic's paths count merged messages
	for n, m := range c.Messages {
		if n == 0 || m.Role != c.Messages[n-1].Role {
			turn, turnStart = turn+1, len(l)
		}
		role := uint64(m.Role[0])
		for i := range m.Blocks {
			b := &m.Blocks[i]
			if b.Kind != Thinking {
				here.prefix = mix(here.prefix, b.sum+role)
			} else if signed && !bi.admit(c, b, &here, place{turn, len(l) - turnStart}) {
				continue
			}
			l = append(l, placed{b, m.Role})
		}
	}
	*out = l
	here.id = mix(here.prefix, uint64(c.N)) | 1<<63
	return here
}

type place struct{ message, block int }

func (p place) String() string { return fmt.Sprintf("messages.%d.content.%d", p.message, p.block) }

// admit reports whether the model sees the thinking b, and if so advances the chain in here.
func (bi *binder) admit(c *Call, b *Block, here *seal, at place) bool {
	s := b.seal
	if s.id == 0 && bi.foreign {
		s = bi.adopt(b, *here)
	}
	var cause string
	switch {
	case s.id == 0 && c.API == Responses && b.Signature == "":
		return false
	case s.id == 0:
		c.note(damaged(c.API, b, at))
		return true
	case s.id == here.previous && c.API == Anthropic:
		c.note(refuse(BadThinking, "%v: `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. "+
			"These blocks must remain as they were in the original response.", at))
		return true
	case s.model != here.model && !bi.shared:
		cause = "model"
	case s.prefix != here.prefix, here.previous != 0 && s.previous != here.previous:
		cause = "prefix"
	default:
		here.previous = s.id
		return true
	}

	problem := refuse(StaleThinking, "%v: Invalid `signature` in `thinking` block. The block is bound to a different conversation. "+
		"Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\".", at)
	w := withheld{path: at.String(), itemID: b.ItemID, cause: cause}
	switch onMismatch := deref(c.params.Thinking.Binding).OnMismatch; {
	case c.API == Responses:
		problem.Message, problem.Tolerated = fmt.Sprintf("Reasoning item '%s' was withheld: %s_mismatch.", b.ItemID, cause), true
	case cause == "model", onMismatch == "drop_block":
		problem.Message, problem.Tolerated = fmt.Sprintf("%v: thinking was dropped: %s_binding_mismatch.", at, cause), true
	default:
		problem.Tolerated, w.allowed = bi.allowStale && onMismatch == "", true
		here.previous = s.id
	}
	c.note(problem)
	c.withheld = append(c.withheld, w)
	return w.allowed
}

func damaged(api API, b *Block, at place) *Problem {
	switch {
	case api == Responses:
		return refuse(BadThinking, "The encrypted content %.12s... could not be verified.", b.Signature).
			as(http.StatusBadRequest, "invalid_request_error", "invalid_encrypted_content")
	case b.Type == "redacted_thinking":
		return refuse(BadThinking, "%v: Invalid `data` in `redacted_thinking` block", at)
	}
	return refuse(BadThinking, "%v: Invalid `signature` in `thinking` block", at)
}

// adopt returns a seal for another provider's thinking, made where it is first seen.
func (bi *binder) adopt(b *Block, here seal) seal {
	if b.Signature == "" {
		return seal{}
	}
	if s, ok := bi.adopted[b.sum]; ok {
		return s
	}
	if bi.adopted == nil || len(bi.adopted) > maxAdopted {
		bi.adopted = map[uint64]seal{}
	}
	here.id = b.sum | 1
	bi.adopted[b.sum] = here
	return here
}
