package summarize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
)

// A request is what one call sends.
type request struct {
	url    *url.URL
	body   []byte
	stream bool
}

// lessons are what a model's replies have shown of how to ask it.
type lessons struct {
	// thinks is set once it has spent an output cap on thinking.
	thinks bool
	// These are set once it has refused that parameter.
	otherCapField, noSystem bool
	// noteFaults counts the latest calls in context that gave no note, and excerptsUntil is when it gets another.
	noteFaults    int
	excerptsUntil time.Time
}

type modelKey struct{ host, name string }

func (s *summarizer) learned() lessons {
	l, _ := s.client.lessons.Get(modelKey{s.to.URL.Host, s.to.Model})
	return l
}

func (s *summarizer) learn(change func(*lessons)) {
	s.client.learning.Lock()
	defer s.client.learning.Unlock()
	l := s.learned()
	change(&l)
	s.client.lessons.Add(modelKey{s.to.URL.Host, s.to.Model}, l)
}

// complete asks for a text of at most so many tokens. It asks again for as long as the replies teach it something that changes the request.
func (s *summarizer) complete(ctx context.Context, tokens int, write func(outputCap int, l lessons) (request, error)) (string, error) {
	var sent []byte
	var failed error
	for range maxLessons + 1 {
		l := s.learned()
		// The cap leaves room for a tokenizer that counts more than pleat's does.
		outputCap := max(tokens*3/2, minOutputTokens)
		if l.thinks {
			outputCap += thinkingTokens
		}
		r, err := write(outputCap, l)
		if err != nil {
			return "", err
		}
		if bytes.Equal(r.body, sent) {
			break
		}
		sent = r.body
		answer, err := s.ask(ctx, r)
		refusal, refused := errors.AsType[*upstreamError](err)
		switch failed = err; {
		case refused && refusal.lesson != lessons{}:
			s.learn(func(l *lessons) {
				l.otherCapField = l.otherCapField || refusal.lesson.otherCapField
				l.noSystem = l.noSystem || refusal.lesson.noSystem
			})
		case err != nil:
			return "", err
		case answer.Refused:
			return "", fmt.Errorf("%s: %w", s.to.Model, produce.ErrRefused)
		case answer.Called:
			return "", fmt.Errorf("%s: %w", s.to.Model, produce.ErrCalled)
		case answer.CutOff:
			failed = fmt.Errorf("%s, with a cap of %d tokens: %w", s.to.Model, outputCap, produce.ErrCutOff)
			if !answer.Reasoned {
				return "", failed
			}
			s.learn(func(l *lessons) { l.thinks = true })
		default:
			return answer.Text, nil
		}
	}
	return "", failed
}

// ask makes one call.
func (s *summarizer) ask(ctx context.Context, r request) (api.Answer, error) {
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, "", bytes.NewReader(r.body))
	if err != nil {
		return api.Answer{}, err
	}
	out.URL = r.url
	maps.Copy(out.Header, s.to.Header)
	out.Header.Set("Content-Type", "application/json")
	// Without an http.Client no redirect takes the key elsewhere, and no error quotes the URL.
	response, err := s.to.Transport.RoundTrip(out)
	if err != nil {
		if ctx.Err() == nil {
			s.spend(0, api.Usage{})
		}
		return api.Answer{}, fmt.Errorf("reach %s: %w", r.url.Host, err)
	}
	defer func() { _ = response.Body.Close() }()

	limited := *response
	limited.Body = io.NopCloser(io.LimitReader(response.Body, maxReplyBytes))
	provider := dialect.Of(s.to.Route.Format)
	events, _ := api.Unframe(provider, r.url, &limited) //nolint:bodyclose // it reads the response's
	reply := api.NewReply(provider, events, r.stream)
	frames, failure, err := readFrames(reply)
	s.spend(response.StatusCode, reply.Usage())
	switch {
	case err != nil:
		return api.Answer{}, fmt.Errorf("read the reply from %s: %w", r.url.Host, err)
	case failure != nil:
		return api.Answer{}, s.refusal(response, failure)
	case response.StatusCode >= http.StatusMultipleChoices:
		return api.Answer{}, s.refusal(response, &api.Failure{Message: "no message"})
	case reply.Streamed():
		return streamedAnswer(provider, frames), nil
	case len(frames) == 0:
		return api.Answer{}, nil
	}
	body := frames[len(frames)-1].Raw
	answer := provider.ReadAnswer(body)
	blocks, _ := provider.ReadBlocks(body)
	answer.Called = answer.Called || slices.ContainsFunc(blocks, isCall)
	return answer, nil
}

func isCall(b api.Block) bool { return b.Holds == message.CallPiece }

// readFrames reads a reply to its end, or to its failure.
func readFrames(reply *api.Reply) (frames []api.Frame, _ *api.Failure, _ error) {
	for {
		frame, err := reply.Next()
		if frame.Stage != api.Idle {
			frame.Raw = slices.Clone(frame.Raw)
			frames = append(frames, frame)
		}
		if frame.Failure != nil || errors.Is(err, io.EOF) {
			return frames, frame.Failure, nil
		} else if err != nil {
			return nil, nil, err
		}
	}
}

func (s *summarizer) spend(status int, u api.Usage) {
	if s.to.Spent != nil && status != 0 {
		s.to.Spent(u)
	}
	if s.bill != nil {
		s.bill(produce.Bill{Model: s.to.Model, Status: status, Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output})
	}
}

func (s *summarizer) refusal(response *http.Response, failure *api.Failure) error {
	status := response.StatusCode
	e := &upstreamError{
		text:      fmt.Sprintf("%s answered %d for %s: %s", s.to.URL.Host, status, s.to.Model, s.safe(status, failure.Message)),
		pause:     api.RetryAfter(response.Header, time.Now()),
		permanent: !api.Retryable(status, response.Header, failure),
		overflow:  failure.Cause == api.Overflow,
		invalid:   status == http.StatusBadRequest || status == http.StatusUnprocessableEntity,
	}
	if e.invalid && !e.overflow {
		e.lesson = lessons{otherCapField: failure.RefusesCapField(), noSystem: failure.RefusesSystem()}
	}
	return e
}

// safe returns a provider's message without any credential that it quotes.
func (s *summarizer) safe(status int, message string) string {
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		return "it refused the credentials" // these messages quote part of the key
	}
	for _, fields := range []map[string][]string{s.to.Header, s.to.URL.Query()} {
		for _, values := range fields {
			for word := range strings.FieldsSeq(strings.Join(values, " ")) {
				if len(word) >= minSecretBytes {
					message = strings.ReplaceAll(message, word, "[hidden]")
				}
			}
		}
	}
	return message
}

// An upstreamError is a provider's refusal, with its advice on trying again.
type upstreamError struct {
	text      string
	overflow  bool
	pause     time.Duration
	permanent bool
	// invalid is set if the request itself is at fault, and lesson says how it might be put right.
	invalid bool
	lesson  lessons
}

func (e *upstreamError) Error() string             { return e.text }
func (e *upstreamError) RetryAfter() time.Duration { return e.pause }
func (e *upstreamError) Permanent() bool           { return e.permanent }
