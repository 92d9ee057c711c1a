package pleat_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat"
)

// folded returns an engine that has folded longHistory, and the view.
func folded(ctx context.Context) (*pleat.Engine, *pleat.View) {
	engine, err := pleat.Open(ctx, pleat.Config{Store: ":memory:"})
	if err != nil {
		log.Fatal(err)
	}
	view, err := engine.Fold(ctx, longHistory(), pleat.Options{Budget: 2000})
	if err != nil {
		log.Fatal(err)
	}
	return engine, view
}

// The view's handle keeps a search to its own conversation.
func ExampleEngine_Search() {
	ctx := context.Background()
	engine, view := folded(ctx)
	defer func() { _ = engine.Close() }()

	hits, err := engine.Search(ctx, "was table 42 renamed?", pleat.SearchOptions{Handle: view.Handle, Limit: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("message %d, %s: %.39s\n", hits[0].Index, hits[0].Role, hits[0].Snippet)
	// Output: message 85, assistant: Table 42 is renamed and its tests pass.
}

// An agent that runs its own loop offers the recall tools, and passes their calls on.
func ExampleEngine_CallTool() {
	ctx := context.Background()
	engine, view := folded(ctx)
	defer func() { _ = engine.Close() }()

	tools, err := pleat.RecallTools(pleat.Chat) // Add these to the request's.
	if err != nil {
		log.Fatal(err)
	}
	result, err := engine.CallTool(ctx, pleat.ToolCall{Handle: view.Handle, Name: "pleat_expand", Arguments: `{"messages":"85"}`})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(tools), result.Failed, strings.Contains(result.Text, "Table 42 is renamed"))
	// Output: 2 false true
}

// An expansion comes in pages, so that it cannot overflow the window.
func ExampleEngine_Expand() {
	ctx := context.Background()
	engine, view := folded(ctx)
	defer func() { _ = engine.Close() }()

	var messages int
	options := pleat.ExpandOptions{Originals: true, MaxTokens: 1000}
	for {
		page, err := engine.Expand(ctx, view.Handle, options)
		if err != nil {
			log.Fatal(err)
		}
		// Give page.String() to the model, or read the entries.
		messages += len(page.Entries)
		if options.Cursor = page.Next; page.Next == "" {
			break
		}
	}
	fmt.Println(messages, "messages")
	// Output: 201 messages
}

func ExampleEngine_Forget() {
	ctx := context.Background()
	engine, view := folded(ctx)
	defer func() { _ = engine.Close() }()

	if err := engine.Forget(ctx, view.Handle); err != nil {
		log.Fatal(err)
	}
	_, err := engine.Expand(ctx, view.Handle, pleat.ExpandOptions{})
	fmt.Println("gone:", errors.Is(err, pleat.ErrNotFound))
	// Output: gone: true
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func TestRecallErrorsCanBeToldApart(t *testing.T) {
	ctx := t.Context()
	engine, trunk := folded(ctx)
	defer func() { _ = engine.Close() }()
	for _, branch := range []string{"left", "right"} {
		_, err := engine.Fold(ctx, append(longHistory(), message("assistant", branch)), pleat.Options{Budget: 2000})
		wantError(t, err, nil)
	}
	wantError(t, engine.Forget(ctx, trunk.Handle), pleat.ErrInvalid)
	wantError(t, engine.Forget(ctx, "no such name"), pleat.ErrNotFound)
	_, err := engine.Search(ctx, "table", pleat.SearchOptions{Exact: true, Regexp: true})
	wantError(t, err, pleat.ErrInvalid)
	_, err = engine.Search(ctx, "table", pleat.SearchOptions{Conversation: "no such name"})
	wantError(t, err, pleat.ErrNotFound)
	_, err = engine.Expand(ctx, "no handle", pleat.ExpandOptions{})
	wantError(t, err, pleat.ErrInvalid)
}

// A second engine stands for a replica, which has the conversation in its memory and goes on serving.
func TestForgottenTextLeavesTheFilesOfALiveStore(t *testing.T) {
	const secret = "quokka_vault"
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "pleat.db")
	var engines [2]*pleat.Engine
	for i := range engines {
		var err error
		engines[i], err = pleat.Open(ctx, pleat.Config{Store: path})
		wantError(t, err, nil)
		defer func() { _ = engines[i].Close() }()
	}
	replica := engines[1]
	step := func(name, text string) (view *pleat.View, hits []pleat.Hit) {
		conversation := replica.Conversation(name)
		wantError(t, conversation.Append(ctx, message("assistant", "Noted: "+text), message("user", text)), nil)
		view, err := conversation.View(ctx, pleat.Options{Budget: 1000, System: json.RawMessage(`"About ` + text + `"`)})
		wantError(t, err, nil)
		hits, err = replica.Search(ctx, secret, pleat.SearchOptions{})
		wantError(t, err, nil)
		return view, hits
	}
	onDisk := func() bool {
		return slices.ContainsFunc([]string{path, path + "-wal", path + "-shm"}, func(name string) bool {
			data, err := os.ReadFile(name)
			wantError(t, err, nil)
			return bytes.Contains(data, []byte(secret))
		})
	}
	var view *pleat.View
	var hits []pleat.Hit
	for i := range 60 {
		step("kept", fmt.Sprint("Go on with part ", i))
		view, hits = step("private", fmt.Sprint("Use ", secret, " for part ", i))
	}
	if len(hits) == 0 || !onDisk() || view.HistoryTokens <= view.Tokens {
		t.Fatal("the secret was not stored, indexed and folded to begin with")
	}

	wantError(t, engines[0].Forget(ctx, "private"), nil)
	if onDisk() {
		t.Error("the secret is still in the files")
	}
	step("kept", "Go on.")
	if _, hits := step("private", "Start again."); len(hits) > 0 || onDisk() {
		t.Errorf("the replica brought the secret back: %v", hits)
	}
	if hits, err := replica.Search(ctx, "part 7", pleat.SearchOptions{Conversation: "kept"}); err != nil || hits[0].Index/2 != 7 {
		t.Errorf("the other conversation gave %v and %v", hits, err)
	}
}
