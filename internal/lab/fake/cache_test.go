package fake

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"math"
	"strings"
	"testing"
	"time"
)

var longPrompt = strings.Repeat("word ", 2000)

func TestCache(t *testing.T) {
	texts := func(n int) []Message {
		m := Message{Role: User}
		for range n {
			m.Blocks = append(m.Blocks, Block{Text: "More."})
		}
		return []Message{Say(User, "The task."), m}
	}
	const nothing, system, all = "nothing", "system", "all"
	for _, tc := range []struct {
		name      string
		api       API
		automatic bool
		wait      time.Duration
		model     string
		second    []Message
		want      string // how much of the first request the second reads
	}{
		{name: "within the look-back", api: Anthropic, second: texts(19), want: all},
		{name: "past the look-back", api: Anthropic, second: texts(20), want: system},
		{name: "no look-back limit", api: Responses, second: texts(50), want: all},
		{name: "about to expire", api: Anthropic, wait: 5*time.Minute - 1, second: texts(1), want: all},
		{name: "expired", api: Anthropic, wait: 5 * time.Minute, second: texts(1), want: nothing},
		{name: "expired", api: Chat, wait: 30 * time.Minute, second: texts(1), want: nothing},
		{name: "other model", api: Anthropic, model: "other", second: texts(1), want: nothing},
		{name: "rewritten", api: Anthropic, second: []Message{Say(User, "Other.")}, want: system},
		{name: "rewritten, with no breakpoint on the head", api: Chat, second: []Message{Say(User, "Other.")}, want: nothing},
		{name: "rewritten, automatic", api: Chat, automatic: true, second: []Message{Say(User, "Other.")}, want: system},
	} {
		now := time.Unix(0, 0)
		p := New(Config{Now: func() time.Time { return now }, Cache: CacheConfig{Automatic: tc.automatic}})
		c := &Client{API: tc.api, Transport: p, System: longPrompt, Cache: true}
		_, first, _ := c.Send(t.Context(), texts(0)[:1])
		now, c.Model = now.Add(tc.wait), tc.model
		_, second, err := c.Send(t.Context(), tc.second)

		read := map[string]int{system: Count(longPrompt) + blockFrameTokens, all: first.Input}[tc.want]
		writePrice := 1.25
		if tc.automatic {
			read, writePrice = read/AutomaticStep*AutomaticStep, 1
		}
		cost := 0.1*float64(read) + writePrice*float64(second.Input-read)
		if err != nil || second.CacheRead != read || math.Abs(lastCall(p).Cost-cost) > 1e-6 {
			t.Errorf("%s, %s: usage %+v, cost %g, error %v; want %d read, cost %g", tc.api, tc.name, second, lastCall(p).Cost, err, read, cost)
		}
	}
}

func TestShortOrUnmarkedPromptsAreNotCached(t *testing.T) {
	for _, c := range []*Client{{System: "Short.", Cache: true}, {System: longPrompt}} {
		c.API, c.Transport = Anthropic, New(Config{})
		for range 2 {
			if _, u, err := c.Send(t.Context(), []Message{Say(User, "Go.")}); err != nil || u.CacheRead+u.CacheWrite > 0 {
				t.Errorf("usage %+v, error %v", u, err)
			}
		}
	}
}

func TestImagesArePricedByPatches(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 280, 320))); err != nil {
		t.Fatal(err)
	}
	picture := Block{Kind: Image, Text: "data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())}
	for api, want := range map[API]int{Anthropic: 10 * 12, Chat: 9 * 10 * 6 / 5, Responses: 9 * 10 * 6 / 5} {
		c := &Client{API: api, Transport: New(Config{})}
		if _, u, err := c.Send(t.Context(), []Message{{User, []Block{picture}}}); u.Input != want {
			t.Errorf("%s: %d tokens, error %v; want %d", api, u.Input, err, want)
		}
	}
}
