package mcpserver

import (
	"bytes"
	"fmt"
	"image/png"
	"log/slog"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/recall/tools"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/store/storetest"
	"github.com/pleat/pleat/internal/token"
)

// A model has the tools over HTTP.
type model struct {
	*storetest.Fixture
	session *mcp.ClientSession
}

func newModel(t *testing.T) model {
	m := model{Fixture: &storetest.Fixture{TB: t, Store: memory.New()}}
	server := httptest.NewServer(Handler(recall.New(m.Store), slog.New(slog.DiscardHandler)))
	t.Cleanup(server.Close)
	var err error
	m.session, err = mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: server.URL}, nil)
	m.OK(err)
	t.Cleanup(func() { m.OK(m.session.Close()) })
	return m
}

// view folds a conversation with a fact in its middle, and returns what the model sees and the handle to search with.
func (m model) view(fact string) (text, cut string) {
	var messages []*message.Message
	for i := range 100 {
		report := fmt.Sprint("Pump ", i, strings.Repeat(" runs 良く 🜁𐍈", 20))
		if i == 50 {
			report += " " + fact
		}
		messages = append(messages, messagetest.User(dialect.Chat, fmt.Sprint("Check room ", i)), messagetest.Assistant(dialect.Chat, report))
	}
	e, err := engine.New(m.Store, engine.Config{})
	m.OK(err)
	defer e.Close()
	view, err := e.Fold(m.Context(), engine.Request{Messages: messages, Budget: 3000})
	m.OK(err)
	return string(messagetest.Lines(view.Messages)), view.Cut.String()
}

type arguments = map[string]any

func (m model) call(tool string, with arguments) (text string, failed bool) {
	m.Helper()
	result, err := m.session.CallTool(m.Context(), &mcp.CallToolParams{Name: tool, Arguments: with})
	m.OK(err)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func TestTheViewNamesTheTools(t *testing.T) {
	m := newModel(t)
	view, _ := m.view("")
	var offered []string
	for tool, err := range m.session.Tools(t.Context(), nil) {
		m.OK(err)
		offered = append(offered, tool.Name)
	}
	m.Equal(slices.Sorted(slices.Values(regexp.MustCompile(`pleat_\w+`).FindAllString(view, -1))), offered)
}

func TestAFactComesBackFromItsOwnBranch(t *testing.T) {
	m := newModel(t)
	_, left := m.view("The gasket is cracked.")
	m.view("The gasket is missing.")
	hits, _ := m.call(record.SearchTool, arguments{"query": "gaskets", "handle": left})
	if !strings.Contains(hits, "cracked") || strings.Contains(hits, "missing") {
		t.Fatalf("got %s", hits)
	}
	whole, _ := m.call(record.ExpandTool, arguments{"handle": regexp.MustCompile(`pleat:\w+`).FindString(hits)})
	if !strings.Contains(whole, "message 101, assistant]\nPump 50 ") || !strings.Contains(whole, "cracked") {
		t.Errorf("got %s", whole)
	}
}

func TestNoAnswerOverflowsTheWindow(t *testing.T) {
	m := newModel(t)
	_, cut := m.view("")
	for tool, with := range map[string]arguments{
		record.SearchTool: {"handle": cut, "query": "pump runs", "limit": 1e6},
		record.ExpandTool: {"handle": cut, "originals": true, "max_tokens": 1e6},
	} {
		if text, _ := m.call(tool, with); token.Count(text) > tools.MaxTextTokens || token.Count(text) < tools.MaxTextTokens*8/10 {
			t.Errorf("%s gave %d tokens, want nearly %d", tool, token.Count(text), tools.MaxTextTokens)
		}
	}
}

func TestAMistakeIsExplainedToTheModel(t *testing.T) {
	m := newModel(t)
	_, cut := m.view("")
	for want, with := range map[string]arguments{
		"handle":              {"query": "pump"},
		"end of the pleat-re": {"query": "pump", "handle": ""},
		"copied exactly":      {"query": "pump", "handle": storetest.ID("unknown").String()},
		"choose one":          {"query": "pump", "handle": cut, "exact": true, "regexp": true},
	} {
		if text, failed := m.call(record.SearchTool, with); !failed || !strings.Contains(text, want) {
			t.Errorf("%v gave %q, want an error with %q", with, text, want)
		}
	}
}

func TestNullIsAnArgumentLeftOut(t *testing.T) {
	m := newModel(t)
	_, cut := m.view("The gasket is cracked.")
	want, _ := m.call(record.SearchTool, arguments{"query": "gasket", "handle": cut})
	got, failed := m.call(record.SearchTool, arguments{"query": "gasket", "handle": cut, "limit": nil, "exact": nil, "from": nil, "messages": nil})
	m.Equal(failed, false)
	m.Equal(got, want)
}

func TestMessagesOpenByNumberUnderAnyHandle(t *testing.T) {
	m := newModel(t)
	view, cut := m.view("")
	node := regexp.MustCompile(`messages="(\d+)-\d+" handle=\\?"(pleat:\w+)`).FindStringSubmatch(strings.ReplaceAll(view, `\"`, `"`))
	want, failed := m.call(record.ExpandTool, arguments{"handle": cut, "messages": node[1]})
	m.Equal(failed, false)
	got, _ := m.call(record.ExpandTool, arguments{"handle": node[2], "messages": node[1]})
	m.Equal(got, want)
}

func TestAnImageComesBackAsOne(t *testing.T) {
	m := newModel(t)
	picture := messagetest.Image(dialect.Anthropic, "The mockup.", 40, 30)
	m.Commit(&store.Batch{Messages: []store.Message{{ID: picture.ID, Raw: picture.Raw}}})
	result, err := m.session.CallTool(t.Context(), &mcp.CallToolParams{Name: record.ExpandTool, Arguments: arguments{"handle": picture.ID.String()}})
	m.OK(err)
	image := result.Content[1].(*mcp.ImageContent)
	config, err := png.DecodeConfig(bytes.NewReader(image.Data))
	m.OK(err)
	m.Equal([]any{image.MIMEType, config.Width}, []any{"image/png", 40})
}
