package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxShrinkRuns bounds the search for a smaller case.
	maxShrinkRuns = 1000
	// maxSteps is far more than any case has.
	maxSteps = 1 << 20
	noSteps  = "none"
)

// A Selection lists steps by their indexes, in order. Nil stands for all of them.
type Selection []int

func (s Selection) has(index int) bool {
	_, found := slices.BinarySearch(s, index)
	return found || s == nil
}

// String returns the form that UnmarshalText reads, such as "0-3,7".
func (s Selection) String() string {
	if len(s) == 0 {
		return noSteps
	}
	var spans []string
	for from := 0; from < len(s); {
		to := from
		for to+1 < len(s) && s[to+1] == s[to]+1 {
			to++
		}
		if spans = append(spans, strconv.Itoa(s[from])); to > from {
			spans[len(spans)-1] += "-" + strconv.Itoa(s[to])
		}
		from = to + 1
	}
	return strings.Join(spans, ",")
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Selection) UnmarshalText(text []byte) error {
	if *s = (Selection{}); string(text) == noSteps {
		return nil
	}
	for span := range strings.SplitSeq(string(text), ",") {
		first, last, isRange := strings.Cut(strings.TrimSpace(span), "-")
		if !isRange {
			last = first
		}
		from, badFrom := strconv.Atoi(first)
		to, badTo := strconv.Atoi(last)
		if badFrom != nil || badTo != nil || to < from || to >= maxSteps || len(*s) > 0 && from <= (*s)[len(*s)-1] {
			return fmt.Errorf("%q is not a list of steps: give rising numbers and ranges, such as 0-3,7", text)
		}
		for i := from; i <= to; i++ {
			*s = append(*s, i)
		}
	}
	return nil
}

// Shrink returns the run, with its trace, of a selection of a failed run's steps
// that breaks the same invariant, and from which no further step can be left out.
func (s *Scenario) Shrink(ctx context.Context, failed *Result) (*Result, error) {
	kept, runs := failed.Played, 0
	for size, shrunk := max(len(kept)/2, 1), false; runs < maxShrinkRuns; size, shrunk = max(size/2, 1), false {
		for from := 0; from < len(kept) && runs < maxShrinkRuns; runs++ {
			fewer := slices.Delete(slices.Clone(kept), from, min(from+size, len(kept)))
			r, err := s.Play(ctx, failed.Seed, fewer, false)
			switch {
			case err != nil:
				return nil, err
			case r.Violation != nil && r.Violation.Invariant == failed.Violation.Invariant:
				kept, shrunk = r.Played, true
			default:
				from += size
			}
		}
		if size == 1 && !shrunk {
			break
		}
	}
	r, err := s.Play(ctx, failed.Seed, kept, true)
	if err == nil && r.Violation == nil {
		return failed, nil // Something in the run does not follow from its seed.
	}
	return r, err
}
