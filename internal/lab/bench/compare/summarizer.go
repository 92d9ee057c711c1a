package compare

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/summarize"
	"github.com/pleat/pleat/internal/token"
)

// The scripted summarizer.
const (
	// A summary takes capShare of its cap, or textShare of an excerpt if that is less.
	capShare  = 0.75
	textShare = 0.5
	// wordShare of a summary is words of the text. The rest stands for prose.
	wordShare = 0.5
	// longWordBytes is the shortest word that it keeps.
	longWordBytes = 6
	// startSeconds pass before its first token.
	startSeconds = 2
)

// longWords splits a text at spaces, quotes and brackets. It knows nothing of what the names metric takes for a name.
func longWords(text string) (words []string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool {
		return unicode.IsSpace(r) || r > unicode.MaxASCII || strings.ContainsRune("\"'`()[]{}<>,;=", r)
	}) {
		if word = strings.TrimRight(word, ".:!?"); len(word) >= longWordBytes {
			words = append(words, word)
		}
	}
	return words
}

// script writes a summary of a size: the long words that the text uses most, and then filler.
func script(text string, size int) string {
	uses, last := map[string]int{}, map[string]int{}
	for i, word := range longWords(text) {
		uses[word]++
		last[word] = i
	}
	words := slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], last[b]-last[a]) })

	summary, used := "Notes", 1
	for _, word := range words {
		cost := token.Count(" " + word)
		if float64(used+cost) > float64(size)*wordShare {
			break
		}
		summary += " " + word
		used += cost
	}
	return summary + strings.Repeat(" done", max(size-used, 0))
}

// book counts one call, which reads that many tokens afresh and from the cache, and returns how long it takes.
func (r *run) book(summary string, fresh, cached int) time.Duration {
	f, written := &r.figures, token.Count(summary)
	f.SummaryCalls++
	f.SummaryInput += fresh + cached
	f.SummaryOutput += written
	f.SummaryCost += r.Prices.Cost(0, cached) + r.Prices.Input*(float64(fresh)+float64(written)*r.OutputPrice)/1e6
	return seconds(startSeconds + float64(written)/r.SummarySpeed)
}

// summarize answers a request for which that many tokens are read, besides its instructions.
func (r *run) summarize(request produce.Request, fresh, cached int) (string, time.Duration) {
	summary := script(request.Text, int(min(float64(request.MaxTokens)*capShare, float64(token.Count(request.Text))*textShare)))
	return summary, r.book(summary, fresh+summarize.InstructionTokens(request), cached)
}

// excerpts is the summarizer as pleat calls another model. No cache serves its requests.
type excerpts struct{ *run }

func (e excerpts) Summarize(_ context.Context, r produce.Request) (string, error) {
	summary, took := e.summarize(r, token.Count(r.Text), 0)
	e.clock.Spend(took)
	return summary, nil
}

// ownModel is the agent's own, which can also write in context.
type ownModel struct{ excerpts }

func (ownModel) Repeats() bool { return true }

func (m ownModel) Repeat(shown produce.Shown) produce.Summarizer {
	return noteWriter{m.run, shown.Messages}
}

// A noteWriter reads a view that was just sent, and so is in the cache, as the single summary's writer does.
type noteWriter struct {
	*run
	view []*message.Message
}

var (
	// askedPart finds a part's tag and its size in an instruction, and askedSpan an entry that is to be merged.
	askedPart = regexp.MustCompile(`(?m)^<(\w+)>…</\w+>, in at most \d+ words \((\d+) tokens\): (.*)`)
	askedSpan = regexp.MustCompile(`\d+-\d+`)
	entry     = regexp.MustCompile(`(?s)<pleat-(?:summary|digest) messages="(\d+-\d+)".*?</pleat-(?:summary|digest)>`)
)

func (w noteWriter) Summarize(_ context.Context, r produce.Request) (string, error) {
	transcript := record.Transcript(w.view, 2*w.budget)
	_, unfolded, hasRecord := strings.Cut(transcript, "</pleat-record>")
	if !hasRecord {
		unfolded = transcript
	}
	var written strings.Builder
	for _, part := range askedPart.FindAllStringSubmatch(r.Text, -1) {
		tag, text := part[1], unfolded
		if tag == "merged" {
			text = entries(transcript, askedSpan.FindAllString(part[3], -1))
		}
		tokens, _ := strconv.Atoi(part[2]) // it is digits
		fmt.Fprintf(&written, "<%s>%s</%[1]s>\n", tag, script(text, int(float64(tokens)*capShare)))
	}
	reply := written.String()
	w.clock.Spend(w.book(reply, token.Count(r.Text), w.fixed+message.Tokens(w.view)))
	return reply, nil
}

// entries returns the record's entries for some spans.
func entries(transcript string, spans []string) (text string) {
	for _, e := range entry.FindAllStringSubmatch(transcript, -1) {
		if slices.Contains(spans, e[1]) {
			text += e[0]
		}
	}
	return text
}
