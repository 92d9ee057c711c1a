package lines

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// FuzzNext compares the reader with splitting the whole input, however it arrives.
func FuzzNext(f *testing.F) {
	f.Add(byteOrderMark+"one\r\n\n"+strings.Repeat("long ", 20)+"\nlast\r", uint8(14))
	f.Fuzz(func(t *testing.T, input string, limit uint8) {
		for _, arrival := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			r := NewReader(arrival(strings.NewReader(input)), int(limit))
			for line := range strings.Lines(input) {
				want, wantErr := string(Trim([]byte(line))), error(nil)
				if len(want) > int(limit) {
					want, wantErr = "", ErrTooLong
				}
				if got, err := r.Next(); string(got) != want || !errors.Is(err, wantErr) {
					t.Fatalf("%q: got %q, %v; want %q, %v", line, got, err, want, wantErr)
				}
			}
			if got, err := r.Next(); !errors.Is(err, io.EOF) {
				t.Fatalf("at the end: got %q, %v", got, err)
			}
		}
	})
}
