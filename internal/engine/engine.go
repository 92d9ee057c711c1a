// Package engine carries out what package fold decides: it finds the cut in
// force, stores each step before its view is returned, hands demands to the
// producer and learns how each model counts. An Engine serves one tenant.
//
// [Engine.step] lists the stages of a step. Each takes values and returns one.
//
// The store is the only authority. What an Engine remembers saves it work, and
// is checked against the store at every step.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pleat/pleat/internal/bounded"
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
)

// These bound an Engine's memory. Past them it only gets slower.
const (
	maxHistories     = 400
	maxConversations = 400
	maxReaderBytes   = 256 << 20
)

// Config holds an Engine's settings. The zero value is good.
type Config struct {
	Strategy Strategy
	// Hooks run in order before each step.
	Hooks []Hook
	// Settings and Wait are the pyramid's.
	Settings fold.Settings
	// Wait lets a refold wait for the summaries that it demands.
	Wait    bool
	Produce produce.Config
	// Now defaults to the system's clock.
	Now    func() time.Time
	Logger *slog.Logger
}

// Validate reports the settings that cannot work.
func (c Config) Validate() error {
	_, err := c.strategy()
	return errors.Join(err, c.Settings.Validate())
}

// An Engine folds histories into views. It is safe for concurrent use.
type Engine struct {
	config Config
	// settings is Config.Settings as it goes into a profile.
	settings []byte
	strategy strategy
	store    store.Store
	models   *model.Calibrations
	producer *produce.Producer
	reader   *dialect.Reader

	// calls tells apart those that are recorded at one time.
	calls         atomic.Int64
	lastEpoch     atomic.Int64
	claiming      sync.Mutex
	caches        *lru.Cache[cacheKey, *historyCache]
	openings      *lru.Cache[ident.ID, ident.ID]
	conversations *lru.Cache[string, *conversation]
	unviewed      unviewed
}

// New returns an Engine over one tenant's records.
func New(s store.Store, c Config) (*Engine, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	settings, err := json.Marshal(c.Settings)
	if err != nil {
		return nil, fmt.Errorf("reading the settings: %w", err)
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Produce.Logger == nil {
		c.Produce.Logger = c.Logger
	}
	strategy, _ := c.strategy() // it is valid
	readerBytes := int(min(maxReaderBytes, bounded.Memory()/8))
	return &Engine{
		config: c, settings: settings, strategy: strategy, store: s,
		producer:      produce.New(s, c.Produce),
		reader:        dialect.NewReader(readerBytes),
		unviewed:      unviewed{maxBytes: readerBytes}, // they are the reader's messages
		caches:        newCache[cacheKey, *historyCache](maxHistories),
		openings:      newCache[ident.ID, ident.ID](maxHistories),
		conversations: newCache[string, *conversation](maxConversations),
		models:        model.NewCalibrations(s),
	}, nil
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, err := lru.New[K, V](size)
	if err != nil {
		panic(err) // only for a size below 1
	}
	return cache
}

// Close cancels the summaries in flight. It leaves the store open.
func (e *Engine) Close() { e.producer.Close() }

// Store returns the records that the Engine works on.
func (e *Engine) Store() store.Store { return e.store }

// Reader returns the request reader that remembers this tenant's messages.
func (e *Engine) Reader() *dialect.Reader { return e.reader }

// Pending counts the summaries that are queued or in flight.
func (e *Engine) Pending() int { return e.producer.Pending() }

// Forget removes conversations from the store and from memory, and fences the summaries in flight.
func (e *Engine) Forget(ctx context.Context, conversations []store.Conversation) (store.Forgotten, error) {
	conversations, err := WithCompacted(ctx, e.store, conversations)
	if err != nil {
		return store.Forgotten{}, err
	}
	forgotten, err := e.store.Forget(ctx, conversations)
	if err != nil || forgotten.Conversations > 0 {
		e.dropMemory()
	}
	return forgotten, err
}

// notice drops what is remembered if another process has forgotten something.
func (e *Engine) notice(epoch int64) {
	last := e.lastEpoch.Load()
	if epoch <= last {
		return
	}
	// Memory goes first, so that no request passes this check and still finds it.
	if last != 0 {
		e.dropMemory()
	}
	e.lastEpoch.CompareAndSwap(last, epoch)
}

func (e *Engine) dropMemory() {
	e.producer.Invalidate()
	e.reader.Reset()
	e.caches.Purge()
	e.conversations.Purge()
	e.unviewed.drop()
}
