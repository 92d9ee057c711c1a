package segment

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pleat/pleat/internal/ident"
)

// randomTexts returns texts of numbers, each of which is its own term, and each term's count by text.
func randomTexts(n int) (texts []string, counts map[string]map[int]int) {
	random := rand.New(rand.NewPCG(1, 2))
	counts = map[string]map[int]int{}
	for i := range n {
		words := make([]string, random.IntN(200))
		for w := range words {
			words[w] = fmt.Sprint(random.IntN(1 + random.IntN(1+random.IntN(20000))))
			if counts[words[w]] == nil {
				counts[words[w]] = map[int]int{}
			}
			counts[words[w]][i]++
		}
		texts = append(texts, strings.Join(words, " "))
	}
	return texts, counts
}

func build(texts []string, first int) (Roster, [][]byte) {
	var b Builder
	for i, text := range texts {
		b.Add(Document{Message: ident.Sum("test", []byte(text)), Index: int32(first + i), Typed: (first+i)%3 == 0}, text)
	}
	return b.Finish()
}

func TestPagesHoldEveryCount(t *testing.T) {
	texts, counts := randomTexts(400)
	built, pages := build(texts, 0)
	roster, err := ReadRoster(pages[0])
	if diff := cmp.Diff(built, roster); err != nil || diff != "" || roster.TermPages < 2 {
		t.Fatalf("roster of %d pages, error %v (-built +read):\n%s", roster.TermPages, err, diff)
	}
	counts["absent"] = nil
	for word, want := range counts {
		term := Hash(word)
		if got := maps.Collect(Find(pages[roster.PageOf(term)], term).All(len(texts))); !maps.Equal(got, want) {
			t.Fatalf("postings of %q = %v, want %v", word, got, want)
		}
	}
}

func TestMergingEqualsBuildingAtOnce(t *testing.T) {
	texts, _ := randomTexts(300)
	var merged Builder
	for first := 0; first < len(texts); first += 100 {
		_, pages := build(texts[first:first+100], first)
		if err := merged.Absorb(pages); err != nil {
			t.Fatal(err)
		}
	}
	_, got := merged.Finish()
	if _, want := build(texts, 0); !slices.EqualFunc(got, want, slices.Equal) {
		t.Error("the merged pages differ from those built at once")
	}
}

func TestTruncatedRosterIsDamaged(t *testing.T) {
	_, pages := build([]string{"one"}, 0)
	for size := range pages[0] {
		if _, err := ReadRoster(pages[0][:size]); !errors.Is(err, ErrDamaged) {
			t.Errorf("a roster cut to %d bytes gave %v", size, err)
		}
	}
}

func FuzzPages(f *testing.F) {
	_, pages := build([]string{"one two two", "two"}, 0)
	f.Add(pages[0], pages[1])
	f.Fuzz(func(t *testing.T, roster, terms []byte) {
		var b Builder
		if b.Absorb([][]byte{roster, terms}) != nil {
			return
		}
		_, pages := b.Finish()
		if _, err := ReadRoster(pages[0]); err != nil {
			t.Fatal(err)
		}
	})
}
