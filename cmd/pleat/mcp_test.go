package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An agent starts the server before the proxy has stored anything, or made the store.
func TestMCPSeesWhatAnotherProcessStores(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pleat.db")
	server := exec.CommandContext(t.Context(), "pleat", "mcp", "--store", path)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		t.Fatal(err)
	}
	view, err := exec.CommandContext(t.Context(), "pleat", "fold", "../../examples/session.jsonl", "--budget", "1000", "--store", path).Output()
	hint := regexp.MustCompile(`(pleat_\w+) with the handle (pleat:\w+)`).FindStringSubmatch(string(view))
	if err != nil || hint == nil {
		t.Fatalf("got %v, and the view %s", err, view)
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: hint[1], Arguments: map[string]string{"handle": hint[2], "query": "where totals are computed"}})
	if err != nil {
		t.Fatal(err)
	}
	if text := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(text, "I'll look for where totals are computed.") {
		t.Errorf("got %s", text)
	}
	if err := session.Close(); err != nil {
		t.Errorf("at the end of its input: %v", err)
	}
}
