// Package stats sums up what pleat sent upstream and what that cost, against
// sending each whole history.
package stats

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/replay"
	"github.com/pleat/pleat/internal/store"
)

// Prices are taken to hold for every model.
type Prices struct {
	replay.Prices `json:",inline"`
	// Output is a multiple of Input.
	Output float64 `json:"output"`
}

// A Report has the same figures in all, and in three groupings.
type Report struct {
	Total Figures `json:"total"`
	// Days are in order. Projects and Conversations have the latest used first.
	Days          []*Day          `json:"days"`
	Projects      []*Project      `json:"projects"`
	Conversations []*Conversation `json:"conversations"`
	Prices        Prices          `json:"prices"`
}

// A Day is the figures of a date in the reader's time zone.
type Day struct {
	Day     string `json:"day"`
	Figures `json:",inline"`
}

// A Project is the figures of a folder, which is empty for requests that told none.
type Project struct {
	Project string `json:"project"`
	Figures `json:",inline"`
}

// A Conversation has the figures of its requests. Those that branches share count for the latest used.
type Conversation struct {
	Handle  ident.ID  `json:"handle"`
	Name    string    `json:"name,omitzero"`
	Project string    `json:"project,omitzero"`
	Model   string    `json:"model,omitzero"`
	Used    time.Time `json:"used"`
	Opening string    `json:"opening"`
	Side    bool      `json:"side,omitzero"`
	Figures `json:",inline"`
}

// Gather reports on the requests that a filter chooses, by days in a time zone.
func Gather(ctx context.Context, s store.Store, filter catalog.Filter, prices Prices, zone *time.Location) (*Report, error) {
	// What is stored after the activity is read is in no figure, so each step finds its conversation.
	requests, err := readRequests(ctx, s, filter.Since)
	if err != nil {
		return nil, err
	}
	all, err := catalog.Open(ctx, s)
	if err != nil {
		return nil, err
	}
	entries, err := all.Entries(ctx)
	if err != nil {
		return nil, err
	}
	byEntry := map[*catalog.Entry][]*request{}
	err = all.Walk(ctx, entries, func(e *catalog.Entry, h *store.History) bool {
		byEntry[e] = append(byEntry[e], requests[h.ID]...)
		delete(requests, h.ID)
		return len(requests) > 0
	})
	if err != nil {
		return nil, err
	}

	t := tally{Report: &Report{Prices: prices}, filter: filter, zone: zone, days: map[string]*Day{}, projects: map[string]*Project{}}
	for _, e := range entries {
		c := t.addConversation(e, byEntry[e])
		if c == nil {
			continue
		}
		if c.Opening, err = all.Opening(ctx, e.Conversation); err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDamaged) {
			return nil, err
		}
	}
	t.Days = slices.SortedFunc(maps.Values(t.days), func(a, b *Day) int { return cmp.Compare(a.Day, b.Day) })
	return t.Report, nil
}

// readRequests returns the steps from a time on with their calls, by history.
func readRequests(ctx context.Context, s store.Store, since time.Time) (map[ident.ID][]*request, error) {
	byHistory, byKey := map[ident.ID][]*request{}, map[store.StepKey]*request{}
	at := func(key store.StepKey) *request {
		if byKey[key] == nil {
			byKey[key] = new(request)
			byHistory[key.History] = append(byHistory[key.History], byKey[key])
		}
		return byKey[key]
	}
	return byHistory, s.Activity(ctx, since, func(records *store.Records) error {
		for _, stored := range records.Steps {
			if step, err := engine.DecodeStep(stored); err == nil { // a damaged one's calls still count
				at(stored.StepKey).setStep(step)
			}
		}
		for _, call := range records.Calls {
			r := at(call.Step)
			r.calls = append(r.calls, call)
		}
		return nil
	})
}

// A tally is a report in the making.
type tally struct {
	*Report
	filter   catalog.Filter
	zone     *time.Location
	days     map[string]*Day
	projects map[string]*Project
}

// addConversation returns nil if it added nothing.
func (t *tally) addConversation(e *catalog.Entry, requests []*request) *Conversation {
	c := &Conversation{Handle: e.History, Name: e.Name, Project: e.Project, Model: e.Model, Used: e.Used, Side: e.Side}
	slices.SortStableFunc(requests, func(a, b *request) int { return a.at.Compare(b.at) })
	m := NewMeter(t.Prices)
	for _, r := range requests {
		project := cmp.Or(r.project, e.Project)
		for call, figures := range m.measure(r) {
			if Served(call) && t.filter.InProject(project) {
				c.Add(figures)
				t.add(call.At.In(t.zone).Format(time.DateOnly), project, figures)
			}
		}
	}
	if c.Figures == (Figures{}) {
		return nil
	}
	t.Conversations = append(t.Conversations, c)
	return c
}

func (t *tally) add(day, project string, figures Figures) {
	if t.days[day] == nil {
		t.days[day] = &Day{Day: day}
	}
	if t.projects[project] == nil {
		t.projects[project] = &Project{Project: project}
		t.Projects = append(t.Projects, t.projects[project])
	}
	t.Total.Add(figures)
	t.days[day].Add(figures)
	t.projects[project].Add(figures)
}
