package produce

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/token"
)

const (
	// tokenBytesMax is the length of the longest o200k token.
	tokenBytesMax = 128
	// memberTokensMin is the least of a member's text that is worth reading.
	memberTokensMin = 32
	memberSeparator = "\n\n"
	// memberFrameTokens is what a member's number and separator take.
	memberFrameTokens = 10
	// quietTokensMin is the least room that a quiet excerpt's summary is cut down to.
	quietTokensMin = 100
)

// A source is what a summarizer is given, with its size.
type source struct {
	Request
	tokens int
	note   *Note
}

// A reply is a summarizer's answer, judged.
type reply struct {
	summary    string
	byproducts []byproduct
	tokens     int
	err        error
	// rejected means that the summarizer did answer, but not with a summary.
	rejected   bool
	permanent  bool
	retryAfter time.Duration
}

// eachNode visits those of the nodes that are stored, a bounded query at a time.
func eachNode(ctx context.Context, s store.Store, ids []ident.ID, visit func(store.Node)) error {
	for batch := range slices.Chunk(ids, surveyNodesMax) {
		nodes, err := s.Nodes(ctx, batch)
		if err != nil {
			return fmt.Errorf("read nodes: %w", err)
		}
		for _, n := range nodes {
			visit(n)
		}
	}
	return nil
}

// survey reads nodes, and finds which members the merges among them still lack.
func survey(ctx context.Context, s store.Store, ids []ident.ID) (map[ident.ID]finding, error) {
	var (
		findings = make(map[ident.ID]finding, len(ids))
		merges   []store.Node
		members  []ident.ID
	)
	if err := eachNode(ctx, s, ids, func(n store.Node) {
		findings[n.ID] = finding{node: n}
		if n.Level > 1 && n.Summary == "" {
			merges, members = append(merges, n), append(members, n.Members...)
		}
	}); err != nil {
		return nil, err
	}
	summarized := make(map[ident.ID]bool, len(members))
	if err := eachNode(ctx, s, members, func(n store.Node) { summarized[n.ID] = n.Summary != "" }); err != nil {
		return nil, err
	}
	for _, n := range merges {
		findings[n.ID] = finding{n, slices.DeleteFunc(slices.Clone(n.Members), func(id ident.ID) bool { return summarized[id] })}
	}
	return findings, nil
}

// readSource builds the request for a node, with a text of at most inputTokens.
func readSource(ctx context.Context, s store.Store, n store.Node, inputTokens, maxTokens int) (source, error) {
	read := readMerge
	if n.Level == 1 {
		read = readChunk
	}
	text, quiet, err := read(ctx, s, n, inputTokens)
	if err != nil {
		return source{}, err
	}
	if quiet {
		maxTokens = min(maxTokens, max(maxTokens/2, quietTokensMin))
	}
	text, tokens := shorten(text, inputTokens)
	return source{Request: Request{Level: n.Level, Text: text, MaxTokens: maxTokens}, tokens: tokens}, nil
}

func readChunk(ctx context.Context, s store.Store, n store.Node, inputTokens int) (text string, quiet bool, err error) {
	stored, err := s.Messages(ctx, n.Members)
	if err != nil {
		return "", false, fmt.Errorf("read messages: %w", err)
	}
	messages := make([]*message.Message, len(stored))
	for i, m := range stored {
		if messages[i], err = dialect.Parse(m.Raw); err != nil {
			return "", false, fmt.Errorf("read message %s: %w", m.ID, err)
		}
	}
	return record.Transcript(messages, inputTokens), record.Quiet(messages), nil
}

// readMerge joins the members' summaries, or the digests of those that have
// none. If they are too long, each gets an equal share.
func readMerge(ctx context.Context, s store.Store, n store.Node, inputTokens int) (text string, quiet bool, err error) {
	share := inputTokens/max(len(n.Members), 1) - memberFrameTokens
	if share < memberTokensMin {
		return record.Redact(record.DigestText(n.Digest)), false, nil
	}
	byID := make(map[ident.ID]string, len(n.Members))
	if err := eachNode(ctx, s, n.Members, func(member store.Node) {
		if byID[member.ID] = member.Summary; member.Summary == "" {
			byID[member.ID] = record.Redact(record.DigestText(member.Digest))
		}
	}); err != nil {
		return "", false, err
	}
	texts := make([]string, len(n.Members))
	for i, id := range n.Members {
		var ok bool
		if texts[i], ok = byID[id]; !ok {
			return "", false, fmt.Errorf("read member %s: %w", id, store.ErrNotFound)
		}
	}
	if whole := numbered(texts); token.Count(whole) <= inputTokens {
		return whole, false, nil
	}
	for i := range texts {
		texts[i], _ = shorten(texts[i], share)
	}
	return numbered(texts), false, nil
}

func numbered(texts []string) string {
	parts := make([]string, len(texts))
	for i, text := range texts {
		parts[i] = record.NumberedPart(i, len(texts), text)
	}
	return strings.Join(parts, memberSeparator)
}

// shorten returns a start of text that has at most limit tokens, and its count.
func shorten(text string, limit int) (string, int) {
	for {
		tokens := token.Count(text)
		if tokens <= limit {
			return text, tokens
		}
		text = strings.ToValidUTF8(text[:int64(len(text))*int64(limit)/int64(tokens)], "")
	}
}

// ask calls a summarizer and judges its answer.
func ask(ctx context.Context, s Summarizer, src source) (r reply) {
	defer func() {
		if cause := recover(); cause != nil {
			r = reply{err: fmt.Errorf("the summarizer panicked: %v", cause), permanent: true}
		}
	}()
	text, err := s.Summarize(ctx, src.Request)
	if err != nil {
		return classify(err)
	}
	if len(text)/tokenBytesMax > src.MaxTokens {
		return reply{rejected: true, err: fmt.Errorf("%w: %d bytes, for at most %d tokens", ErrOversized, len(text), src.MaxTokens)}
	}
	text = strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
	if src.note != nil {
		return src.note.judge(text)
	}
	r.tokens = token.Count(text)
	r.err = flawErrors[record.JudgeSummary(text)]
	// One that is a little too long has been paid for, and is better trimmed than lost.
	if r.tokens > min(src.MaxTokens*3/2, src.tokens) {
		r.err = fmt.Errorf("%w: %d tokens, from %d read and for at most %d", ErrOversized, r.tokens, src.tokens, src.MaxTokens)
	}
	r.summary, r.rejected = record.Trim(text, src.MaxTokens), r.err != nil
	return r
}

var flawErrors = map[record.Flaw]error{record.Hollow: ErrEmpty, record.Declined: ErrRefused, record.Echoed: ErrEchoed}

func classify(err error) reply {
	refused := errors.Is(err, ErrRefused)
	r := reply{err: err, rejected: refused || errors.Is(err, ErrCutOff) || errors.Is(err, ErrCalled), permanent: refused}
	var permanent interface{ Permanent() bool }
	if errors.As(err, &permanent) && permanent.Permanent() {
		r.permanent = true
	}
	var limited interface{ RetryAfter() time.Duration }
	if errors.As(err, &limited) {
		r.retryAfter = min(limited.RetryAfter(), backoffMax)
	}
	return r
}
