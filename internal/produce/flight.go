package produce

import (
	"container/list"
	"context"
	"errors"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A phase is where a flight stands. From claiming to releasing it holds a slot.
type phase string

const (
	surveying   phase = "surveying"   // its node is to be read
	gathering   phase = "gathering"   // it is a merge whose members lack summaries
	watching    phase = "watching"    // another instance has the lease
	ready       phase = "ready"       // it waits for a slot
	claiming    phase = "claiming"    // it is taking the lease and reading its source
	summarizing phase = "summarizing" // the summarizer has its request
	retrying    phase = "retrying"    // it is between two attempts
	publishing  phase = "publishing"  // its summary was accepted, and is being stored
	releasing   phase = "releasing"   // it failed, and the back-off is being stored
	finished    phase = "finished"
)

// A flight is one effort to give a node its summary. A report that finds it in
// another phase than the one that asked for it is late, and changes nothing.
type flight struct {
	serial int
	phase  phase
	// node has only its ID until the flight has the lease.
	node       store.Node
	summarizer Summarizer
	maxTokens  int
	// note, unless nil, is asked for in context, so it needs no summaries of its members.
	note *Note

	// Who waits for it: open calls, and the merges over it.
	callers []*call
	parents []*flight

	// Of a merge's members without a summary, missing have no flight yet and
	// awaited have one. It is blocked once one ended with nothing to stand in.
	missing []ident.ID
	awaited int
	blocked bool

	lane  *lane
	queue *list.List // of the lane, or nil
	place *list.Element

	// due is when its phase ends of itself, or zero.
	due      time.Time
	polls    int
	deadline time.Time
	fence    store.Fence
	source   source
	summary  string
	event    Event
}

func (m *machine) register(id ident.ID, l *lane, s Summarizer, maxTokens int) *flight {
	m.serial++
	f := &flight{serial: m.serial, node: store.Node{ID: id}, lane: l, summarizer: s, maxTokens: maxTokens}
	m.flights[id] = f
	m.survey(f)
	return f
}

func (f *flight) enter(p phase, due time.Time) { f.phase, f.due = p, due }

func (m *machine) start(f *flight, j job) {
	j.flight, j.node, j.fence = f, f.node.ID, f.fence
	m.jobs = append(m.jobs, j)
}

func (m *machine) survey(f *flight) {
	f.enter(surveying, time.Time{})
	m.unsurveyed = append(m.unsurveyed, f)
}

// A finding is what the store holds of a node.
type finding struct {
	node store.Node
	// missing lists the members of a merge that lack a summary.
	missing []ident.ID
}

// surveyed sorts flights by what their nodes need.
func (m *machine) surveyed(batch []*flight, findings map[ident.ID]finding, err error) {
	m.surveying = false
	for _, f := range batch {
		if f.phase != surveying {
			continue
		}
		switch found, ok := findings[f.node.ID]; {
		case err != nil:
			f.event.Err = err
			m.finish(f, Failed)
		case !ok:
			m.finish(f, Fenced)
		case found.node.Summary != "" || found.node.Busy.After(m.now):
			m.yield(f, found.node)
		default:
			f.event.Level = found.node.Level
			if f.note != nil {
				found.missing = nil
			}
			m.gather(f, found.missing)
		}
	}
}

// yield deals with a node that is not this flight's to summarize.
func (m *machine) yield(f *flight, n store.Node) {
	f.event.Level = n.Level
	switch {
	case n.Summary != "":
		f.node = n
		m.finish(f, Found)
	case m.backingOff(n):
		f.node = n
		m.finish(f, Deferred)
	default:
		m.vacate(f)
		f.enter(watching, m.now.Add(doubled(pollDelay, f.polls, pollDelayMax)))
		f.polls++
		m.watching = append(m.watching, f)
	}
}

func (m *machine) claim(f *flight) {
	m.vacate(f)
	m.running = append(m.running, f)
	f.deadline = m.now.Add(m.timeFor(f))
	f.enter(claiming, time.Time{})
	m.start(f, job{action: Claim, at: f.deadline.Add(LeaseGrace), maxTokens: f.maxTokens, note: f.note})
}

// claimed takes the store's answer to a claim. With a fence comes the source,
// or the error of reading it.
func (m *machine) claimed(f *flight, n store.Node, fence store.Fence, s source, err error) {
	f.fence = fence
	switch {
	case f.phase != claiming:
		if fence != 0 {
			m.release(f, time.Time{})
		}
	case fence == 0 && errors.Is(err, store.ErrNotFound):
		m.finish(f, Fenced)
	case fence == 0 && err != nil:
		f.event.Err = err
		m.strike(Failed)
		m.finish(f, Failed)
	case fence == 0:
		m.yield(f, n)
	default:
		f.node, f.source = n, s
		switch {
		case err != nil:
			m.fail(f, Failed, err)
		case !m.now.Before(f.deadline):
			m.fail(f, TimedOut, context.DeadlineExceeded)
		case s.Level == 1 && s.tokens <= s.MaxTokens && s.Text != "":
			m.publish(f, s.Text) // no summary could be better
		default:
			m.summarize(f)
		}
	}
}

func (m *machine) summarize(f *flight) {
	f.enter(summarizing, f.deadline)
	f.event.Attempts++
	m.start(f, job{action: Summarize, summarizer: f.summarizer, source: f.source})
}

// answered takes a summarizer's reply.
func (m *machine) answered(f *flight, r reply) {
	if f.phase == summarizing && !m.now.Before(f.deadline) {
		m.expire(f) // the reply beat the alarm, but not the deadline
	}
	if f.phase != summarizing {
		m.health.strays--
		return
	}
	if r.err == nil || r.rejected {
		f.event.InputTokens += f.source.tokens
		f.event.OutputTokens += r.tokens
	}
	if r.err == nil {
		m.publish(f, r.summary, r.byproducts...)
		return
	}
	f.enter(retrying, m.now.Add(max(r.retryAfter, doubled(retryDelay, f.event.Attempts-1, retryDelayMax))))
	m.hold(r.retryAfter)
	if !r.permanent && !m.probing() && f.event.Attempts < m.config.Attempts && f.due.Before(f.deadline) {
		return
	}
	if r.rejected {
		m.fail(f, Rejected, r.err)
	} else {
		m.fail(f, Failed, r.err)
	}
}

// expire moves on a flight that is due.
func (m *machine) expire(f *flight) {
	switch {
	case f.phase == watching:
		m.vacate(f)
		m.survey(f)
	case m.now.Before(f.deadline):
		m.summarize(f)
	default:
		m.fail(f, TimedOut, context.DeadlineExceeded)
	}
}

func (m *machine) publish(f *flight, summary string, byproducts ...byproduct) {
	f.summary = summary
	f.enter(publishing, time.Time{})
	m.start(f, job{action: Publish, summary: summary, byproducts: byproducts})
}

// published takes the store's answer to a publication.
func (m *machine) published(f *flight, err error) {
	switch {
	case f.phase != publishing:
	case err == nil:
		if f.event.Attempts > 0 {
			m.revive()
		}
		f.node.Summary, f.node.Busy, f.node.Leased = f.summary, time.Time{}, false
		m.finish(f, Published)
	case errors.Is(err, store.ErrFenced):
		m.finish(f, Fenced)
	default:
		// Backing off keeps a full disk from costing a summary per request.
		m.fail(f, Failed, err)
	}
}

// fail gives up a flight that has the lease.
func (m *machine) fail(f *flight, outcome Outcome, err error) {
	f.event.Outcome, f.event.Err = outcome, err
	m.strike(outcome)
	m.release(f, later(m.health.heldUntil, m.now.Add(doubled(m.config.Backoff, f.node.Failures, backoffMax))))
	f.node.Failures++
}

func (m *machine) release(f *flight, retryAt time.Time) {
	if f.phase == summarizing {
		m.health.strays++
		m.cancel = append(m.cancel, f)
	}
	if f.phase != finished {
		f.enter(releasing, time.Time{})
	}
	m.start(f, job{action: Release, at: retryAt})
}

// released ends a failed flight. If the store failed too, the lease runs out instead.
func (m *machine) released(f *flight) {
	if f.phase == releasing {
		m.finish(f, f.event.Outcome)
	}
}

// finish ends a flight, and tells all who wanted it.
func (m *machine) finish(f *flight, outcome Outcome) {
	m.vacate(f)
	delete(m.flights, f.node.ID)
	event, node, callers, parents := f.event, f.node, f.callers, f.parents
	event.Node, event.Outcome = node.ID, outcome
	if f.fence != 0 {
		event.Took = m.now.Sub(f.deadline) + m.timeFor(f)
	}
	m.ended = append(m.ended, event)
	// A stray job may keep the flight alive, but not the caller's credentials.
	*f = flight{phase: finished, node: store.Node{ID: node.ID}}

	if node.Summary != "" {
		m.memory.Add(node.ID, node)
	}
	for _, c := range callers {
		if node.Summary != "" {
			m.memoize(c, node)
		}
		if delete(c.pending, f); len(c.pending) == 0 {
			m.settled = append(m.settled, c)
		}
	}
	usable := node.Summary != "" || outcome == Rejected || node.Failures >= standInFailures
	for _, parent := range parents {
		if parent.phase == gathering {
			parent.awaited--
			parent.blocked = parent.blocked || !usable
			m.advance(parent)
		}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
