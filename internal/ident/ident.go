// Package ident names things by their content.
package ident

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"strings"
)

// Prefix opens every handle.
const Prefix = "pleat:"

// Size is the length of an ID in bytes. At 120 bits an accidental collision is
// out of reach, and a handle still costs the model only some 15 tokens.
const Size = 15

// An ID is a truncated SHA-256 of what it names. The zero ID names nothing.
type ID [Size]byte

var encoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// Sum returns the ID of data. The kind keeps IDs of different things apart.
// IDs are stored, so neither a kind nor its data's encoding may ever change.
func Sum(kind string, data ...[]byte) ID {
	h := sha256.New()
	h.Write([]byte(kind))
	var length [1 + binary.MaxVarintLen64]byte
	for _, d := range data {
		h.Write(binary.AppendUvarint(length[:1], uint64(len(d))))
		h.Write(d)
	}
	var sum [sha256.Size]byte
	return ID(h.Sum(sum[:0]))
}

// Chain returns the ID of the history that is id followed by one message.
// The empty history is the zero ID.
func (id ID) Chain(message ID) ID {
	var link [2 * Size]byte
	copy(link[:], id[:])
	copy(link[Size:], message[:])
	sum := sha256.Sum256(link[:])
	return ID(sum[:])
}

// IsZero reports whether id names nothing.
func (id ID) IsZero() bool { return id == ID{} }

// Compare orders IDs by their bytes.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// String returns the ID as a handle.
func (id ID) String() string { return Prefix + encoding.EncodeToString(id[:]) }

// MarshalText writes the ID as a handle.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads a handle.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = Parse(string(text))
	return err
}

// Parse reads a handle, with or without its prefix and surrounding space.
func Parse(handle string) (ID, error) {
	raw, err := encoding.DecodeString(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(handle)), Prefix))
	if err != nil || len(raw) != Size {
		return ID{}, fmt.Errorf("%.60q is not a handle: want %q and %d letters and digits, copied whole from a view",
			handle, Prefix, encoding.EncodedLen(Size))
	}
	return ID(raw), nil
}

// Pack joins IDs into one byte string.
func Pack(ids []ID) []byte {
	packed := make([]byte, 0, len(ids)*Size)
	for i := range ids {
		packed = append(packed, ids[i][:]...)
	}
	return packed
}

// Unpack is the inverse of Pack. It ignores an incomplete last ID.
func Unpack(packed []byte) []ID {
	if len(packed) < Size {
		return nil
	}
	ids := make([]ID, len(packed)/Size)
	for i := range ids {
		ids[i] = ID(packed[i*Size:])
	}
	return ids
}
