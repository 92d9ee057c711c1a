package produce

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
)

// errAbandoned is the cause with which a summarizer's context ends.
var errAbandoned = errors.New("the summary is late or no longer wanted")

// step applies an event to the machine and carries out its effects.
func (p *Producer) step(event func(*machine)) {
	ended, done := p.apply(event)
	for _, e := range ended {
		p.log(e)
		if p.config.Observe != nil {
			p.config.Observe(e)
		}
	}
	for _, ch := range done {
		close(ch)
	}
}

// log says once why digests are serving, however many flights fail for that cause.
func (p *Producer) log(e Event) {
	if e.Outcome == Published && e.Attempts > 0 {
		p.lastCause.Store("")
	}
	if e.Err == nil {
		return
	}
	level := slog.LevelWarn
	if cause := e.Err.Error(); p.lastCause.Swap(cause) == cause {
		level = slog.LevelDebug
	}
	p.config.Logger.Log(context.Background(), level, "no summary made; a digest stands in",
		"node", e.Node, "outcome", string(e.Outcome), "attempts", e.Attempts, "error", e.Err)
}

// apply is the part of step that holds the lock. It returns the events to
// report, and then the channels to close.
func (p *Producer) apply(event func(*machine)) (ended []Event, done []chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.m
	m.now = p.config.Driver.Now()
	event(m)
	m.dispatch()
	out := m.effects
	m.effects = effects{}

	for _, j := range out.jobs {
		p.launch(j)
	}
	for _, f := range out.cancel {
		if cancel := p.cancels[f]; cancel != nil {
			cancel(errAbandoned)
		}
	}
	for _, c := range out.settled {
		if ch := p.waiters[c]; ch != nil && len(c.pending) == 0 {
			delete(p.waiters, c)
			done = append(done, ch)
		}
	}
	if p.idle != nil && p.storeJobs == 0 {
		done, p.idle = append(done, p.idle), nil
	}
	if alarm := m.alarm(); !alarm.Equal(p.alarm) {
		if p.stopAlarm != nil {
			p.stopAlarm()
		}
		if p.alarm, p.stopAlarm = alarm, nil; !alarm.IsZero() {
			p.stopAlarm = p.config.Driver.At(alarm, p.ring)
		}
	}
	return out.ended, done
}

func (p *Producer) ring() {
	p.step(func(m *machine) {
		p.alarm = m.now.Add(-1) // spent, even if the clock was set back
		m.tick()
	})
}

// launch hands a job to the driver.
func (p *Producer) launch(j job) {
	task := Task{Action: j.action, Node: j.node}
	if j.action == Summarize {
		ctx, cancel := context.WithCancelCause(context.Background())
		p.cancels[j.flight] = cancel
		task.Run = func() func() {
			r := reply{err: errAbandoned}
			if ctx.Err() == nil {
				r = ask(ctx, j.summarizer, j.source)
			}
			cancel(nil)
			return func() {
				p.step(func(m *machine) {
					delete(p.cancels, j.flight)
					m.answered(j.flight, r)
				})
			}
		}
	} else {
		p.storeJobs++
		task.Run = func() func() {
			ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
			defer cancel()
			event := p.perform(ctx, j)
			return func() {
				p.step(func(m *machine) {
					p.storeJobs--
					event(m)
				})
			}
		}
	}
	p.config.Driver.Go(task)
}

// perform does a job in the store, and returns the event that reports it.
func (p *Producer) perform(ctx context.Context, j job) func(*machine) {
	switch j.action {
	case Survey:
		findings, err := survey(ctx, p.store, j.nodes)
		return func(m *machine) { m.surveyed(j.batch, findings, err) }
	case Claim:
		var src source
		n, fence, err := p.store.Claim(ctx, j.node, p.config.Driver.Now(), j.at)
		switch {
		case err != nil:
			fence, err = 0, fmt.Errorf("claim the node: %w", err)
		case fence != 0 && j.note != nil:
			src = j.note.source()
		case fence != 0:
			src, err = readSource(ctx, p.store, n, p.config.InputTokens, j.maxTokens)
		}
		return func(m *machine) { m.claimed(j.flight, n, fence, src, err) }
	case Publish:
		err := publishAll(ctx, p.store, j, p.config.Driver.Now())
		if err != nil {
			err = fmt.Errorf("store the summary: %w", err)
		}
		return func(m *machine) { m.published(j.flight, err) }
	default:
		if err := p.store.Release(ctx, j.node, j.fence, j.at); err != nil {
			p.config.Logger.Warn("a lease was not released, and will run out", "node", j.node, "error", err)
		}
		return func(m *machine) { m.released(j.flight) }
	}
}
