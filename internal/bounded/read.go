// Package bounded keeps input within the memory that a process has.
package bounded

import (
	"errors"
	"io"
	"slices"
)

// ErrTooLarge means that input is over its limit.
var ErrTooLarge = errors.New("over the limit")

// Each piece of a read is as large as all before it, within these.
const minPieceBytes, maxPieceBytes = 4 << 10, 4 << 20

// Read reads all of r, into the spare capacity of an empty buffer if that is
// enough. Unlike io.ReadAll it copies nothing until the end has come, so input
// that is over the limit takes little more memory than the limit.
func Read(buffer []byte, r io.Reader, limit int64) ([]byte, error) {
	var full [][]byte
	var total int64
	for {
		if len(buffer) == cap(buffer) {
			full = append(full, buffer)
			buffer = make([]byte, 0, min(max(total, minPieceBytes), maxPieceBytes))
		}
		n, err := r.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		total += int64(n)
		switch {
		case total > limit:
			return nil, ErrTooLarge
		case errors.Is(err, io.EOF) && total == int64(len(buffer)):
			return buffer, nil
		case errors.Is(err, io.EOF):
			return slices.Concat(append(full, buffer)...), nil
		case err != nil:
			return nil, err
		}
	}
}
