package message

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/pleat/pleat/internal/ident"
)

// identify hashes the message's canonical form. IDs are stored, so that form
// may never change.
func (s *shape) identify() ident.ID {
	s.scratch = appendCanonical(slices.Grow(s.scratch[:0], len(s.root[0].raw)), s.root)
	return ident.Sum("message", s.scratch)
}

func appendCanonical(dst []byte, v value) []byte {
	if text := v.soleText(); text != nil {
		v = text
	}
	switch kind := v.kind(); {
	case kind == '[':
		dst = append(dst, '[')
		for item := range v.children() {
			dst = appendCanonical(dst, item)
		}
		return append(dst, ']')
	case kind == '{':
		members := make([]value, 0, 8)
		for member := range v.children() {
			if !member[0].mark {
				members = append(members, member)
			}
		}
		slices.SortStableFunc(members, func(a, b value) int { return bytes.Compare(a[0].name, b[0].name) })
		dst = append(dst, '{')
		for _, member := range members {
			dst = appendCanonical(appendTagged(dst, ':', member[0].name), member)
		}
		return append(dst, '}')
	case kind == '"' && !v[0].lossy:
		return appendTagged(dst, '"', v[0].text)
	}
	// Numbers stay as written, since rounding could make two messages one. So do
	// strings that do not survive unescaping.
	return appendTagged(dst, '=', v[0].raw)
}

func appendTagged(dst []byte, tag byte, data []byte) []byte {
	return append(binary.AppendUvarint(append(dst, tag), uint64(len(data))), data...)
}

// soleText returns the string that content of one bare text block stands for.
func (v value) soleText() value {
	if !v[0].content || len(v) == 1 || int(v[1].size) != len(v)-1 {
		return nil
	}
	block, members := v[1:], 0
	for member := range block.children() {
		if !member[0].mark {
			members++
		}
	}
	if text := block.get("text"); members == 2 && text.kind() == '"' && isTextType(block.get("type").str()) {
		return text
	}
	return nil
}

func isTextType(blockType string) bool {
	return blockType == "text" || blockType == "input_text" || blockType == "output_text"
}
