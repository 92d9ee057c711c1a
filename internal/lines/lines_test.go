package lines

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLimit(t *testing.T) {
	for _, limit := range []int{3, 100, maxBufferBytes, 3 * maxBufferBytes} {
		for _, size := range []int{0, limit - 1, limit, limit + 1, limit + FramingBytes, 3 * limit} {
			for _, frame := range [][2]string{{"", "\n"}, {"", "\r\n"}, {byteOrderMark, "\r\n"}} {
				want := strings.Repeat("x", size)
				r := NewReader(strings.NewReader(frame[0]+want+frame[1]+"end"), limit)
				got, err := r.Next()
				if size > limit && !errors.Is(err, ErrTooLong) || size <= limit && (err != nil || string(got) != want) {
					t.Errorf("limit %d, %d bytes in %q: got %d bytes, %v", limit, size, frame, len(got), err)
				}
				if got, err := r.Next(); string(got) != "end" || err != nil {
					t.Errorf("limit %d, after %d bytes in %q: got %.20q, %v", limit, size, frame, got, err)
				}
				if _, err := r.Next(); !errors.Is(err, io.EOF) {
					t.Errorf("at the end: got %v", err)
				}
			}
		}
	}
}

func TestRefusesBeforeTheLineEnds(t *testing.T) {
	broken := errors.New("broken")
	r := NewReader(io.MultiReader(strings.NewReader(strings.Repeat("x", 200)), iotest.ErrReader(broken)), 100)
	for _, want := range []error{ErrTooLong, broken} {
		if _, err := r.Next(); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
