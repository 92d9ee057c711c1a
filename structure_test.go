package pleat_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// layers orders the packages: each imports only from the lines below its own.
// A package that is not listed goes with the nearest folder that holds it.
// The lab is above the whole product, so that no part of the product can import it.
var layers = []string{
	"cmd formal e2e sim internal/lab/release",
	"internal/lab internal/lab/bench internal/lab/audit",
	"internal/lab/sim",
	"internal/lab/messagetest internal/lab/agenttest",
	"internal/lab/fake internal/lab/report internal/lab/mutate internal/lab/surface",

	"internal/resident internal/wrap",
	".",
	"internal/proxy internal/inspect internal/launch internal/archive",
	"internal/core internal/stats",
	"internal/relay",
	"internal/recall internal/replay internal/catalog",
	"internal/engine internal/summarize",
	"internal/fold internal/tiered internal/line internal/produce internal/model",
	"internal/record internal/splice internal/rank internal/agentlog internal/store/stores",
	"internal/dialect",
	"internal/message internal/store",
	"internal/token internal/jsontree internal/lexicon internal/ident internal/lines internal/bounded internal/loopback",
}

func TestImportsRunOneWay(t *testing.T) {
	for _, f := range sources(t) {
		own, ownLayer := place(path.Dir(f.name))
		if own == "" {
			t.Errorf("%s is in none of the layers: add its package to one", f.name)
		}
		for _, folder := range f.ownImports() {
			if other, otherLayer := place(folder); other != own && otherLayer <= ownLayer {
				t.Errorf("%s imports %s, which is not in a layer below it", f.name, other)
			}
		}
	}
}

// place returns the entry of layers that a folder belongs to, and its line.
func place(folder string) (nearest string, layer int) {
	for i, line := range layers {
		for entry := range strings.FieldsSeq(line) {
			if within(folder, entry) && len(entry) > len(nearest) {
				nearest, layer = entry, i
			}
		}
	}
	return nearest, layer
}

func within(folder string, parents ...string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return strings.HasPrefix(folder+"/", parent+"/") })
}

// forbidden says why one package may not import another whatever their layers, or returns "".
func forbidden(from, to string) string {
	switch {
	case within(to, "internal/lab") && !within(from, "internal/lab", "cmd", "sim", "formal", "e2e"):
		return "the product must not depend on the lab"
	case within(from, "internal/lab/fake"):
		return "the fake provider must share no code with what it tests"
	case within(from, "internal/fold", "internal/record") && within(to, "internal/dialect"):
		return "the planner and the record must know no provider: ask the messages' format"
	case within(to, "internal/dialect") && from != "internal/dialect" && within(from, "internal/dialect") && to != "internal/dialect/api":
		return "a dialect must import no sibling: put what they share in package api"
	}
	return ""
}

func TestImportsThatAreForbidden(t *testing.T) {
	for _, c := range [][2]string{
		{".", "internal/lab/fake"},
		{"internal/relay", "internal/lab/agenttest"},
		{"internal/lab/fake", "internal/token"},
		{"internal/fold", "internal/dialect"},
		{"internal/record", "internal/dialect/api"},
		{"internal/dialect/responses", "internal/dialect/chat"},
		{"internal/dialect/api", "internal/dialect/anthropic"},
	} {
		if forbidden(c[0], c[1]) == "" {
			t.Errorf("%s may import %s", c[0], c[1])
		}
	}
}

func TestImportsKeepThePartsApart(t *testing.T) {
	for _, f := range sources(t) {
		for _, folder := range f.ownImports() {
			if reason := forbidden(path.Dir(f.name), folder); reason != "" {
				t.Errorf("%s imports %s, but %s", f.name, folder, reason)
			}
		}
	}
}

var (
	pureFile = regexp.MustCompile(`^internal/(fold/|line/|record/|tiered/|produce/(machine|flight|queue|health)\.go)`)
	// pureUse matches all that those files may name outside their package. Of the
	// packages that can reach the world, it lists the parts that cannot.
	pureUse = regexp.MustCompile(`^((bytes|cmp|container/list|encoding/binary|errors|iter|maps|math|math/bits|path|regexp|slices|sort|strconv|strings|unicode|unicode/utf8)\.\w+` +
		`|fmt\.(Errorf|Stringer|(Sprint|Fprint|Append)\w*)|time\.(Time|Duration|Millisecond|Second|Minute|Hour)` +
		`|context\.DeadlineExceeded|sync\.Pool|sync/atomic\.Pointer` +
		`|github\.com/go-json-experiment/json\.(Marshal|Unmarshal)` +
		`|github\.com/hashicorp/golang-lru/v2/simplelru\.\w+` +
		`|` + module + `/internal/((record|ident|token|message)\.\w+|store\.(Node|Fence|Err\w+)))$`)
)

func TestPlannersArePure(t *testing.T) {
	for _, f := range sources(t) {
		if !pureFile.MatchString(f.name) {
			continue
		}
		imported := map[string]string{}
		for _, spec := range f.Imports {
			imported[path.Base(importPath(spec))] = importPath(spec)
			if spec.Name != nil || strings.HasSuffix(importPath(spec), "/v2") {
				t.Errorf("%s imports %s under a name that this test cannot follow", f.name, importPath(spec))
			}
		}
		for node := range ast.Preorder(f.File) {
			switch n := node.(type) {
			case *ast.GoStmt, *ast.ChanType:
				t.Errorf("%s has a goroutine or a channel: return the work to the caller", f.name)
			case *ast.SelectorExpr:
				if x, ok := n.X.(*ast.Ident); ok && imported[x.Name] != "" && !pureUse.MatchString(imported[x.Name]+"."+n.Sel.Name) {
					t.Errorf("%s uses %s.%s: if that has no I/O, clock or random source, add it to pureUse", f.name, x.Name, n.Sel.Name)
				}
			}
		}
	}
}

var (
	// The lab plays the provider's side, or an agent's, and agentlog writes what an agent would send.
	mayKnowProviders = regexp.MustCompile(`^internal/(dialect|agentlog|lab)/`)
	providerField    = regexp.MustCompile(`"(tool_calls|tool_call_id|tool_use|tool_use_id|function_call|function_call_output|cache_control|` +
		`reasoning_content|encrypted_content|redacted_thinking|choices|finish_reason|stop_reason|input_text|output_text|` +
		`(input|output|prompt|completion|max_output|max_completion)_tokens|previous_response_id)[",]`)
)

func TestOnlyDialectsKnowProviderJSON(t *testing.T) {
	for _, f := range sources(t) {
		for node := range ast.Preorder(f.File) {
			if literal, ok := node.(*ast.BasicLit); ok && !mayKnowProviders.MatchString(f.name) {
				if match := providerField.FindStringSubmatch(literal.Value); match != nil {
					t.Errorf("%s names the providers' field %s: ask package dialect instead", f.name, match[1])
				}
			}
		}
	}
}

type source struct {
	name string
	*ast.File
}

// ownImports returns the folders of the module's packages that a file imports.
func (f source) ownImports() (folders []string) {
	for _, spec := range f.Imports {
		if rest, ours := strings.CutPrefix(importPath(spec), module); ours {
			folders = append(folders, path.Join(".", rest))
		}
	}
	return folders
}

// sources returns the Go files that are not tests, for every system.
func sources(t *testing.T) []source {
	files, err := parseTree()
	if err != nil || len(files) == 0 {
		t.Fatal("cannot read the source:", err)
	}
	return files
}

var parseTree = sync.OnceValues(func() (files []source, err error) {
	err = fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (entry.Name()[0] == '.' || slices.Contains([]string{"testdata", "node_modules"}, entry.Name())):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			files = append(files, source{name, file})
			return err
		}
		return nil
	})
	return files, err
})

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, `"`) }
