package proxy

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/relay"
)

// metrics are the server's. No label comes from a request, so their number is bounded.
type metrics struct {
	registry *prometheus.Registry
	handler  http.Handler
	denied   prometheus.Counter
	tally    tally
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &metrics{
		registry: registry,
		handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		denied: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "pleat_denied_requests_total", Help: "Requests turned away for their token, origin, host or path.",
		}),
	}
}

// tenantMetrics is the relay.Observer of one tenant.
type tenantMetrics struct {
	tally                                     *tally
	factory                                   promauto.Factory
	requests, retries, used, spent, summaries *prometheus.CounterVec
	recalls, continued                        *prometheus.CounterVec
	rounds, recalledTokens                    prometheus.Counter
	refolds                                   prometheus.Counter
	viewTokens, historyTokens, addedLatency   prometheus.Histogram
}

func (m *metrics) forTenant(name string) *tenantMetrics {
	f := promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"tenant": name}, m.registry))
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, first float64) prometheus.Histogram {
		return f.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(first, 2, 15)})
	}
	t := &tenantMetrics{
		tally:          &m.tally,
		factory:        f,
		requests:       counters("pleat_requests_total", "Requests, by API, what was done with them and status (0 if none came).", "api", "action", "status"),
		retries:        counters("pleat_retries_total", "Views sent again after the provider refused one, by cause.", "cause"),
		used:           counters("pleat_provider_tokens_total", "Tokens that the provider reported. Input includes cache_read and cache_write.", "kind"),
		spent:          counters("pleat_summary_tokens_total", "Tokens that summaries cost. Input includes cache_read and cache_write.", "kind"),
		summaries:      counters("pleat_summaries_total", "Attempts to make a summary, by outcome.", "outcome"),
		recalls:        counters("pleat_recalls_total", "Calls of pleat's tools that were answered or failed, and messages that got passages.", "kind"),
		continued:      counters("pleat_recall_provider_tokens_total", "The part of the provider's tokens that went to going on with a reply after a recall.", "kind"),
		rounds:         f.NewCounter(prometheus.CounterOpts{Name: "pleat_recall_rounds_total", Help: "Further requests that went on with a reply after a recall."}),
		recalledTokens: f.NewCounter(prometheus.CounterOpts{Name: "pleat_recalled_tokens_total", Help: "The size of the results and passages that models were given."}),
		refolds:        f.NewCounter(prometheus.CounterOpts{Name: "pleat_refolds_total", Help: "Requests for which more of the history was folded."}),
		viewTokens:     histogram("pleat_view_tokens", "The size of the views sent.", 1000),
		historyTokens:  histogram("pleat_history_tokens", "The size of the histories that they stood for.", 1000),
		addedLatency:   histogram("pleat_added_latency_seconds", "Time from having a request to sending its view.", 0.00025),
	}
	// A series that starts at its first event hides that event from rate().
	for _, cause := range relay.Recoveries {
		t.retries.WithLabelValues(string(cause))
	}
	t.summaries.WithLabelValues(string(produce.Failed))
	t.Used(api.Usage{})
	addUsage(t.spent, api.Usage{})
	t.Recalled(relay.Recalled{})
	addUsage(t.continued, api.Usage{})
	return t
}

func (t *tenantMetrics) watchQueue(pending func() int) {
	t.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "pleat_summary_queue", Help: "Summaries waiting or being made."},
		func() float64 { return float64(pending()) })
}

func (t *tenantMetrics) Answered(format message.Format, action relay.Action, status int) {
	t.requests.WithLabelValues(cmp.Or(format.String(), "other"), string(action), strconv.Itoa(status)).Inc()
	t.tally.add(func(all *Totals) { all.Requests++ })
}

func (t *tenantMetrics) Sent(v *engine.View, took time.Duration) {
	if v.Refolded {
		t.refolds.Inc()
		t.tally.add(func(all *Totals) { all.Refolds++ })
	}
	t.tally.add(func(all *Totals) {
		all.Views++
		all.ViewTokens += v.Tokens
		all.HistoryTokens += v.HistoryTokens
	})
	t.viewTokens.Observe(float64(v.Tokens))
	t.historyTokens.Observe(float64(v.HistoryTokens))
	t.addedLatency.Observe(took.Seconds())
}

func (t *tenantMetrics) Recovered(r relay.Recovery) { t.retries.WithLabelValues(string(r)).Inc() }
func (t *tenantMetrics) Used(u api.Usage)           { addUsage(t.used, u) }

func (t *tenantMetrics) Spent(u api.Usage) {
	addUsage(t.spent, u)
	t.tally.add(func(all *Totals) { all.SummaryCalls++ })
}

func (t *tenantMetrics) Recalled(r relay.Recalled) {
	t.recalls.WithLabelValues("answered").Add(float64(r.Calls - r.Failed))
	t.recalls.WithLabelValues("failed").Add(float64(r.Failed))
	t.recalls.WithLabelValues("passages").Add(float64(r.Passages))
	t.tally.add(func(all *Totals) { all.Recalls += r.Calls + r.Passages })
	t.recalledTokens.Add(float64(r.Tokens))
}

func (t *tenantMetrics) Continued(u api.Usage) {
	t.rounds.Inc()
	addUsage(t.continued, u)
}

func (t *tenantMetrics) summarized(e produce.Event) {
	t.summaries.WithLabelValues(string(e.Outcome)).Inc()
}

func addUsage(tokens *prometheus.CounterVec, u api.Usage) {
	tokens.WithLabelValues("input").Add(float64(u.Input))
	tokens.WithLabelValues("cache_read").Add(float64(u.CacheRead))
	tokens.WithLabelValues("cache_write").Add(float64(u.CacheWrite))
	tokens.WithLabelValues("output").Add(float64(u.Output))
}
