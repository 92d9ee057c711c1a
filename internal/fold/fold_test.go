package fold

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

// A script is the planner's caller, as the transcripts in testdata drive it.
type script struct {
	input  Input
	nodes  []store.Node
	random *rand.Rand
	calls  int
}

// TestTranscripts runs testdata; -rewrite regenerates the output for review. The commands are:
//
//	start budget=N [format=F] [summarizing] [no-demand] [no-digests] [pin=TEXT]
//	append [times=N]   with a message on each line: a kind, then a size in tokens or a text
//	step               plans, and prints the plan
//	summarize          gives every stored node its summary
//	forget-cut         plans from nothing next time
//	view               prints the view's messages
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := &script{}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			switch d.Cmd {
			case "start":
				s.start(t, d)
			case "append":
				times := 1
				d.MaybeScanArgs(t, "times", &times)
				for range times {
					for line := range strings.SplitSeq(d.Input, "\n") {
						s.append(line)
					}
				}
			case "step":
				return s.step()
			case "summarize":
				for i := range s.nodes {
					s.nodes[i].Summary = "Summary." + strings.Repeat(" done", s.input.Settings.Summary-2)
				}
			case "forget-cut":
				s.input.Previous, s.input.Seen = Layout{}, 0
			case "view":
				return describe(s.input.Previous.Render(s.input.History).Messages)
			default:
				t.Fatalf("no command %q", d.Cmd)
			}
			return ""
		})
	})
}

func (s *script) start(t *testing.T, d *datadriven.TestData) {
	*s = script{random: rand.New(rand.NewPCG(1, 1))}
	format, pin := "chat", ""
	d.ScanArgs(t, "budget", &s.input.Budget)
	d.MaybeScanArgs(t, "format", &format)
	settings := Settings{NoDemand: d.HasArg("no-demand"), NoDigests: d.HasArg("no-digests")}
	if d.MaybeScanArgs(t, "pin", &pin) {
		settings.Pins = []string{pin}
	}
	f, err := dialect.ParseFormat(format)
	if err != nil {
		t.Fatal(err)
	}
	s.input.Settings, s.input.History, s.input.Summarizing = settings.Resolve(s.input.Budget), &History{Format: f}, d.HasArg("summarizing")
}

func (s *script) append(line string) {
	h := s.input.History
	kind, text, _ := strings.Cut(line, " ")
	if tokens, err := strconv.Atoi(text); err == nil {
		text = messagetest.Prose(s.random, tokens)
	}
	if kind == "tool" {
		s.calls++
		id := fmt.Sprint("call_", s.calls)
		h.Messages = slices.Concat(h.Messages, messagetest.Reply{Calls: []messagetest.Call{{ID: id, Name: "shell"}}}.Messages(h.Format),
			messagetest.Results(h.Format, messagetest.Result{ID: id, Text: text}))
		return
	}
	build := map[string]func(message.Format, string) *message.Message{
		"user": messagetest.User, "assistant": messagetest.Assistant, "system": messagetest.System,
		"lasting": messagetest.Lasting, "compaction": messagetest.Compaction,
	}[kind]
	h.Messages = append(h.Messages, build(h.Format, text))
}

func (s *script) step() string {
	in := &s.input
	layout, fits := in.Extend()
	result := fmt.Sprintf("extended, %d clipped", len(layout.Clips))
	if !fits {
		plan, err := in.Refold(layout).Plan(Stored{Nodes: s.nodes, History: ident.Sum("test", fmt.Append(nil, in.History.Len()))})
		if plan != nil {
			s.nodes = append(s.nodes, plan.New...)
		}
		if err != nil {
			return "error: " + withoutSizes(err.Error())
		}
		layout, result = plan.Layout, withoutSizes(plan.String())
	}
	in.Previous, in.Seen = layout, in.History.Len()
	return result
}

// withoutSizes keeps the transcripts from changing with every word of a digest.
func withoutSizes(plan string) string {
	return regexp.MustCompile(`\d+ of \d+ tokens; `).ReplaceAllString(plan, "")
}

// describe gives each message a line, and each run of generated ones a count.
func describe(view []*message.Message) string {
	var lines []string
	for _, m := range view {
		var parts []string
		for _, p := range m.Pieces() {
			switch text := p.Text; {
			case strings.HasPrefix(text, "<pleat-record>"):
				parts = append(parts, "RECORD")
			case strings.Contains(text, "pleat-") || p.Kind == message.CallPiece || p.Kind == message.ResultPiece:
			case len(text) < 60:
				parts = append(parts, strconv.Quote(text))
			}
		}
		role := map[message.Role]string{message.System: "system", message.User: "user", message.Assistant: "assistant"}[m.Role]
		line := role + " " + strings.Join(parts, " ")
		if m.Has(message.Call|message.Result) && parts == nil {
			line = "tool rounds"
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(slices.Compact(lines), "\n")
}

func TestChunksFallBackIntoStep(t *testing.T) {
	const target = 1000
	random := rand.New(rand.NewPCG(1, 1))
	h := &History{Messages: messagetest.Conversation(random, dialect.Chat, messagetest.Options{Messages: 1500, Plain: true, GiantTokens: -1})}
	before := h.chunks(h.rounds(0), target)
	if mean := h.weight(Span{0, h.Len()}) / len(before); mean < target*85/100 || mean > target*115/100 {
		t.Errorf("chunks average %d tokens for a target of %d", mean, target)
	}
	const rewrites = 50
	moved := 0
	for range rewrites {
		changed := &History{Messages: slices.Clone(h.Messages)}
		changed.Messages[random.IntN(h.Len()/2)*2] = messagetest.User(dialect.Chat, "[cleared]")
		moved += len(slices.DeleteFunc(changed.chunks(changed.rounds(0), target), func(s Span) bool { return slices.Contains(before, s) }))
	}
	if moved > 2*rewrites {
		t.Errorf("%d rewritten messages moved %d chunks", rewrites, moved)
	}
}

func TestCommonSize(t *testing.T) {
	sizes := []int{10, 100, 40, 1000}
	for tokens, want := range map[int]int{1150: unlimited, 1149: 999, 250: 100, 150: 50, 40: 10, 3: 0, -5: 0} {
		if got := commonSize([]int{0, 1, 2, 3}, func(i int) int { return sizes[i] }, tokens); got != want {
			t.Errorf("the level for %d tokens is %d, want %d", tokens, got, want)
		}
	}
}

func TestValidate(t *testing.T) {
	for _, s := range []Settings{
		{Chunk: -1}, {MergeThreshold: 1}, {MergeThreshold: maxMergeMembers + 1}, {LowWater: 1}, {LowWater: math.NaN()}, {Shadow: 1.1}, {Pins: []string{" "}},
	} {
		if s.Validate() == nil {
			t.Errorf("%+v is accepted", s)
		}
	}
	if err := (Settings{Head: -1, MergeThreshold: maxMergeMembers, LowWater: 0.99, Shadow: 1}).Validate(); err != nil {
		t.Error(err)
	}
}
