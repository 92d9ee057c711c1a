package main

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// maxManualWords is what the pages directly under docs may have together.
const maxManualWords = 9000

// A page is one of the docs. Its name is a path from the repository's root.
type page struct{ name, text string }

// manualPages moves the test to the repository's root, and returns the README and all of the docs.
func manualPages(t *testing.T) []page {
	t.Chdir("../..")
	pages := []page{{"README.md", readText(t, "README.md")}}
	for _, name := range filesUnder(t, "docs") {
		if path.Ext(name) == ".md" {
			pages = append(pages, page{name, readText(t, name)})
		}
	}
	return pages
}

func filesUnder(t *testing.T, root string) (names []string) {
	err := fs.WalkDir(os.DirFS("."), root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == root:
			return err
		case !entry.IsDir():
			names = append(names, name)
		case entry.Name()[0] == '.' || entry.Name() == "node_modules":
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func readText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// A block is fenced text. from is the file that a comment before it names.
type block struct{ from, language, text string }

var fenced = regexp.MustCompile("(?ms)^(?:<!-- from: (\\S+) -->\n)?```(\\w*)\n(.*?)^```$")

func (p page) blocks() (all []block) {
	for _, match := range fenced.FindAllStringSubmatch(p.text, -1) {
		all = append(all, block{match[1], match[2], match[3]})
	}
	return all
}

// prose returns the text outside the blocks.
func (p page) prose() string { return fenced.ReplaceAllString(p.text, "") }

// captures returns the first group of each match.
func captures(pattern, text string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

func TestManualIsShort(t *testing.T) {
	words := 0
	for _, p := range manualPages(t) {
		if path.Dir(p.name) == "docs" {
			words += len(strings.Fields(p.text))
		}
	}
	if words == 0 || words > maxManualWords {
		t.Errorf("the users' pages have %d words, and may have %d: move detail to docs/reference", words, maxManualWords)
	}
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// anchors returns those that GitHub gives the page's headings.
func (p page) anchors() (all []string) {
	for _, heading := range captures(`(?m)^#+ (.*)`, p.prose()) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return all
}

func TestManualLinksResolve(t *testing.T) {
	pages := manualPages(t)
	linked := map[string]bool{"README.md": true}
	for _, p := range pages {
		for _, link := range captures(`\]\(([^)\s]+)\)`, p.prose()) {
			if strings.HasPrefix(link, "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := p.name
			if file != "" {
				target = path.Join(path.Dir(p.name), file)
				linked[target] = true
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", p.name, link, err)
			} else if anchor != "" && !slices.Contains(page{target, readText(t, target)}.anchors(), anchor) {
				t.Errorf("%s links to %s, which has no such heading", p.name, link)
			}
		}
	}
	for _, p := range pages {
		if !linked[p.name] {
			t.Errorf("no page links to %s", p.name)
		}
	}
}

func TestManualHasThePagesThatTheSourceNames(t *testing.T) {
	t.Chdir("../..")
	source := regexp.MustCompile(`^(\.ci|\.github)/|\.(go|sh|py|js|ts|toml|service|txtar)$`)
	for _, name := range slices.Concat(filesUnder(t, "."), filesUnder(t, ".ci"), filesUnder(t, ".github")) {
		// A Go test's paths are its own data.
		if !source.MatchString(name) || strings.HasSuffix(name, "_test.go") {
			continue
		}
		for _, named := range captures(`\b(docs/[\w/-]+\.md)`, readText(t, name)) {
			if _, err := os.Stat(named); err != nil {
				t.Errorf("%s names %s: %v", name, named, err)
			}
		}
	}
}

// unindented lets a block be found in a function.
func unindented(code string) string {
	return regexp.MustCompile(`(?m)^\s+`).ReplaceAllString(code, "")
}

func TestManualCodeIsFromTestedFiles(t *testing.T) {
	for _, p := range manualPages(t) {
		for _, b := range p.blocks() {
			if !slices.Contains([]string{"go", "python", "js", "ts"}, b.language) {
				continue
			}
			if b.from == "" {
				t.Errorf("%s has code with no <!-- from: FILE --> before it:\n%s", p.name, b.text)
				continue
			}
			file := unindented(readText(t, b.from))
			for paragraph := range strings.SplitSeq(b.text, "\n\n") {
				if !strings.Contains(file, unindented(paragraph)) {
					t.Errorf("%s shows this, which is not in %s:\n%s", p.name, b.from, paragraph)
				}
			}
		}
	}
}

func TestManualNamesWhatUsersMeet(t *testing.T) {
	t.Chdir("../..")
	for _, c := range []struct{ page, files, pattern string }{
		{"reference/proxy.md", "internal/proxy/*.go", `"(pleat_\w+)"`},
		{"reference/proxy.md", "internal/relay/*.go", `"(pleat_\w+|Pleat-[\w-]+)"`},
		{"reference/proxy.md", "internal/relay/*.go", `Recovery = "(.+)"`},
		{"reference/protocol.md", "internal/resident/*.go", `\bcode\w+ += "(\w+)"`},
		{"reference/protocol.md", "internal/resident/operations.go", `case "(\w+)":`},
		{"reference/audit.md", "internal/lab/sim/invariant/lenient.go", `(?m)^\t[A-Z]\w+ += "(\w+)"`},
		{"reference/audit.md", "internal/lab/audit/*.go", `(?m)^\t[A-Za-z]\w+ += "([a-z]+_[a-z_]+)"`},
		{"dev/simulator.md", "internal/lab/sim/invariant/invariant.go", `(?m)^\t\{"(\w+)", `},
	} {
		files, _ := filepath.Glob(c.files) // fails only for a bad pattern
		var names []string
		for _, file := range files {
			if !strings.HasSuffix(file, "_test.go") {
				names = append(names, captures(c.pattern, readText(t, file))...)
			}
		}
		if len(names) == 0 {
			t.Errorf("%s finds nothing in %s", c.pattern, c.files)
		}
		text := readText(t, "docs/"+c.page)
		for _, name := range names {
			if !strings.Contains(text, "`"+name+"`") {
				t.Errorf("docs/%s lacks %s, which is in %s", c.page, name, c.files)
			}
		}
	}
}
