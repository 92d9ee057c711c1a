package model

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pleat/pleat/internal/store"
)

// Calibrations keeps a tenant's Counters. It is safe for concurrent use.
type Calibrations struct {
	store store.Store
	known *lru.Cache[string, *Counter]
}

// NewCalibrations returns the Calibrations that a store holds.
func NewCalibrations(s store.Store) *Calibrations {
	return &Calibrations{s, newCache[string, *Counter]()}
}

// A Counter learns how one model at one upstream counts, and what it takes. It is safe for concurrent use.
type Counter struct {
	// key names its record in the store.
	key         string
	mu          sync.Mutex
	calibration calibration
}

// Counter returns the Counter of a model at an upstream.
func (cs *Calibrations) Counter(ctx context.Context, upstream Upstream, name string) (*Counter, error) {
	key := name + "@" + upstream.ID
	if m, ok := cs.known.Get(key); ok {
		return m, nil
	}
	c, found, err := cs.load(ctx, key)
	if err == nil && !found {
		// Store format 1 kept a calibration under the name alone. Its window may be any host's.
		c, _, err = cs.load(ctx, name)
		c = calibration{Reported: c.Reported, Counted: c.Counted}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the calibration of model %q: %w", name, err)
	}
	m := &Counter{key: key, calibration: c}
	if earlier, ok, _ := cs.known.PeekOrAdd(key, m); ok {
		return earlier, nil
	}
	return m, nil
}

func (cs *Calibrations) load(ctx context.Context, key string) (c calibration, found bool, err error) {
	record, err := cs.store.Calibration(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return calibration{}, false, nil
	}
	c, found = decode(record.Data)
	return c, found, err
}

// decode takes a damaged calibration for none, since it can be learned again.
func decode(data []byte) (c calibration, ok bool) {
	if json.Unmarshal(data, &c) != nil || min(c.Reported, c.Counted) < 0 {
		return calibration{}, false
	}
	return c, true
}

// Learn takes in a call, and returns the change to make in the store. That change
// builds on what other processes have stored, and so brings their lessons here.
func (m *Counter) Learn(upstream Upstream, call Call) *store.Calibrate {
	m.mu.Lock()
	before := m.calibration
	m.calibration = before.after(call, upstream.Told) // in case the store fails
	m.mu.Unlock()
	return &store.Calibrate{Model: m.key, Update: func(old []byte) ([]byte, error) {
		c, ok := decode(old)
		if !ok {
			c = before
		}
		c = c.after(call, upstream.Told)
		m.mu.Lock()
		m.calibration = c
		m.mu.Unlock()
		return json.Marshal(&c)
	}}
}
