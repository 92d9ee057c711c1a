package message

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/jsontree"
)

// identify hashes the message's canonical form. IDs are stored, so that form
// may never change.
func (s *Shape) identify() ident.ID {
	s.Scratch = appendCanonical(slices.Grow(s.Scratch[:0], len(s.Root[0].Raw)), s.Root)
	return ident.Sum("message", s.Scratch)
}

func appendCanonical(dst []byte, v jsontree.Value) []byte {
	if text := soleText(v); text != nil {
		v = text
	}
	switch kind := v.Kind(); {
	case kind == '[':
		dst = append(dst, '[')
		for item := range v.Children() {
			dst = appendCanonical(dst, item)
		}
		return append(dst, ']')
	case kind == '{':
		members := make([]jsontree.Value, 0, 8)
		for member := range v.Children() {
			if !member.Is(Mark) {
				members = append(members, member)
			}
		}
		slices.SortStableFunc(members, func(a, b jsontree.Value) int { return bytes.Compare(a[0].Name, b[0].Name) })
		dst = append(dst, '{')
		for _, member := range members {
			dst = appendCanonical(appendTagged(dst, ':', member[0].Name), member)
		}
		return append(dst, '}')
	case kind == '"' && !v[0].Lossy:
		return appendTagged(dst, '"', v[0].Text)
	}
	// Numbers stay as written, since rounding could make two messages one. So do
	// strings that do not survive unescaping.
	return appendTagged(dst, '=', v[0].Raw)
}

func appendTagged(dst []byte, tag byte, data []byte) []byte {
	return append(binary.AppendUvarint(append(dst, tag), uint64(len(data))), data...)
}

// soleText returns the string that content of one bare text block stands for.
func soleText(v jsontree.Value) jsontree.Value {
	if !v.Is(BlockList) || len(v) == 1 || int(v[1].Size) != len(v)-1 {
		return nil
	}
	block, members := v[1:], 0
	for member := range block.Children() {
		if !member.Is(Mark) {
			members++
		}
	}
	if text := block.Get("text"); members == 2 && text.Kind() == '"' && block.Is(TextBlock) {
		return text
	}
	return nil
}
