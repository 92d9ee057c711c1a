package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/surface"
	"github.com/pleat/pleat/internal/record"
)

// generators write what stands between <!-- generated: NAME --> and <!-- end -->.
var generators = map[string]func(*testing.T) string{
	"commands": commandReference,
	"record":   exampleRecord,
	"tools":    toolReference,
	"answer":   exampleAnswer,
}

var generated = regexp.MustCompile(`(?s)(<!-- generated: (\w+) -->\n).*?(<!-- end -->)`)

// TestManualIsCurrent rewrites the generated parts if it is given -update.
func TestManualIsCurrent(t *testing.T) {
	used := map[string]bool{}
	for _, p := range manualPages(t) {
		surface.Rewrite(t, p.name, generated.ReplaceAllStringFunc(p.text, func(part string) string {
			match := generated.FindStringSubmatch(part)
			generate := generators[match[2]]
			if generate == nil {
				t.Fatalf("%s asks for %s, which has no generator", p.name, match[2])
			}
			used[match[2]] = true
			return match[1] + generate(t) + match[3]
		}))
	}
	for name := range generators {
		if !used[name] {
			t.Errorf("no page shows the generated %s", name)
		}
	}
}

func textBlock(text string) string { return "```text\n" + strings.TrimSpace(text) + "\n```\n" }

func exampleRecord(t *testing.T) string {
	useNewStore(t)
	for line := range strings.Lines(output(t, "fold", exampleSession, "--budget", "2000")) {
		var m struct{ Content string }
		if err := json.Unmarshal([]byte(line), &m); err != nil {
			t.Fatal(err)
		}
		if i := strings.Index(m.Content, "<pleat-record>"); i >= 0 {
			return textBlock(m.Content[i:])
		}
	}
	t.Fatal("the example's view has no record")
	return ""
}

func exampleAnswer(t *testing.T) string {
	engine, err := pleat.Open(t.Context(), pleat.Config{Store: ":memory:"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = engine.Close() }()
	session, err := os.ReadFile(exampleSession)
	if err != nil {
		t.Fatal(err)
	}
	var history []json.RawMessage
	for line := range strings.Lines(string(session)) {
		history = append(history, json.RawMessage(line))
	}
	view, err := engine.Fold(t.Context(), history, pleat.Options{Budget: 2000})
	if err != nil {
		t.Fatal(err)
	}
	call := pleat.ToolCall{Handle: view.Handle, Name: "pleat_search", Arguments: `{"query":"reconcile mismatches"}`, MaxTokens: 400}
	result, err := engine.CallTool(t.Context(), call)
	if err != nil || result.Failed {
		t.Fatal(result, err)
	}
	return textBlock(result.Text)
}

func toolReference(*testing.T) string {
	var parts []string
	for _, tool := range record.Tools() {
		table := newTable("Argument", "Type", "Meaning")
		for _, p := range tool.Parameters {
			name, kind := code(p.Name), p.Type
			if p.Required {
				name = "**" + name + "**"
			}
			if p.Choices != nil {
				kind = codeList(p.Choices)
			}
			table.Add(name, kind, escaped(p.Description))
		}
		parts = append(parts, fmt.Sprintf("%s: %s\n\n%s", code(tool.Name), escaped(tool.Description), table.String()))
	}
	return strings.Join(parts, "\n")
}
