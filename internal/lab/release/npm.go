package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const nodeFolder = "clients/node/"

// A manifest is a package.json.
type manifest struct {
	Name    string            `json:"name"`
	Version string            `json:"version"`
	OS      []string          `json:"os"`
	CPU     []string          `json:"cpu"`
	Bin     map[string]string `json:"bin"`
	Rest    jsontext.Value    `json:",embed"` //nolint:staticcheck // The option is newer than the linter.
}

// packNPM makes a package that is whole by itself. One that depended on a package
// for each platform would have npm look for those in a registry.
func packNPM(w io.Writer, p *program, s source) (string, error) {
	var m manifest
	if err := json.Unmarshal(s.read(nodeFolder+"package.json"), &m); err != nil {
		return "", fmt.Errorf("package.json: %w", err)
	}
	platform, executable := platforms[p.target], p.executable.in("bin")
	numbers, rest := splitVersion(p.version)
	m.Version = numbers + rest
	m.OS, m.CPU = []string{platform.nodeOS}, []string{platform.nodeCPU}
	m.Bin = map[string]string{"pleat": executable.name}
	text, err := json.Marshal(m, jsontext.WithIndent("  "))
	if err != nil {
		return "", err
	}
	added := []file{{"package.json", 0o644, append(text, '\n')}, executable, p.notices}
	files := slices.Concat(added, s.pick("", "LICENSE"), s.pick(nodeFolder, "src"))
	name := strings.Join([]string{m.Name, m.Version, platform.nodeOS, platform.nodeCPU}, "-")
	return name + npmExtension, packTar(w, "package", files)
}
