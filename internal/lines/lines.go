// Package lines reads a line protocol in bounded memory, and carries on after
// a line that is too long, which a bufio.Scanner cannot.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	byteOrderMark = "\ufeff"

	// FramingBytes is the most that Trim removes.
	FramingBytes = len(byteOrderMark + "\r\n")

	// maxBufferBytes is what a pipe holds on Linux, and so all that one read returns.
	maxBufferBytes = 64 << 10
)

// ErrTooLong reports a line over the reader's limit.
var ErrTooLong = errors.New("line too long")

// A Reader splits a stream into lines.
type Reader struct {
	in       *bufio.Reader
	maxBytes int
	midLine  bool // the rest of an overlong line is still unread
}

// NewReader returns a Reader of lines that have at most maxBytes once trimmed.
func NewReader(in io.Reader, maxBytes int) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, min(maxBytes+FramingBytes, maxBufferBytes)), maxBytes: maxBytes}
}

// Next returns the next line, trimmed and valid until the next call, or io.EOF.
// It returns ErrTooLong without waiting for the end of such a line; the call
// after that starts at the following line.
func (r *Reader) Next() ([]byte, error) {
	for r.midLine {
		_, err := r.in.ReadSlice('\n')
		r.midLine = errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !r.midLine {
			return nil, err
		}
	}
	// A line that is longer than the buffer is joined only once it is known to end.
	var pieces [][]byte
	size := 0
	line, err := r.in.ReadSlice('\n')
	for errors.Is(err, bufio.ErrBufferFull) {
		size += len(line)
		if size >= r.maxBytes+FramingBytes {
			r.midLine = true
			return nil, ErrTooLong
		}
		pieces = append(pieces, bytes.Clone(line))
		line, err = r.in.ReadSlice('\n')
	}
	if pieces != nil {
		line = bytes.Join(append(pieces, line), nil)
	}
	if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
		return nil, err
	}
	if line = Trim(line); len(line) > r.maxBytes {
		return nil, ErrTooLong
	}
	return line, nil
}

// Trim removes what an editor or a shell puts around a line: a byte order mark
// and one line ending.
func Trim(line []byte) []byte {
	line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	line = bytes.TrimSuffix(line, []byte("\n"))
	return bytes.TrimSuffix(line, []byte("\r"))
}
