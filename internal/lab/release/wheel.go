package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const (
	pythonFolder = "clients/python/"
	pythonModule = "pleat_context"
)

// A project is the table of that name in pyproject.toml.
type project struct {
	Name           string `toml:"name"`
	Description    string `toml:"description"`
	License        string `toml:"license"`
	RequiresPython string `toml:"requires-python"`
}

// packWheel puts the program among the wheel's scripts, which an installer copies to the path.
func packWheel(w io.Writer, p *program, s source) (string, error) {
	var pyproject struct {
		Project project `toml:"project"`
	}
	if err := toml.Unmarshal(s.read(pythonFolder+"pyproject.toml"), &pyproject); err != nil {
		return "", fmt.Errorf("pyproject.toml: %w", err)
	}
	version, tags := pythonVersion(p.version), platforms[p.target].wheelTags
	stem := pythonModule + "-" + version
	info := stem + ".dist-info/"
	licences := append(s.pick("", "LICENSE"), p.notices)

	files := append(s.pick(pythonFolder, pythonModule), p.executable.in(stem+".data/scripts"))
	for _, licence := range licences {
		files = append(files, licence.in(info+"licenses"))
	}
	files = append(files,
		file{info + "METADATA", 0o644, pyproject.Project.metadata(version, licences)},
		file{info + "WHEEL", 0o644, wheelHeaders(tags)})
	files = append(files, recordOf(info+"RECORD", files))
	return stem + "-py3-none-" + strings.Join(tags, ".") + wheelExtension, packZip(w, "", files)
}

// pythonVersion makes anything but a plain tag a development release, with the rest as its local part.
func pythonVersion(version string) string {
	numbers, rest := splitVersion(version)
	if rest == "" {
		return numbers
	}
	return numbers + ".dev0+" + strings.NewReplacer("-", ".", "+", ".").Replace(strings.ToLower(rest[1:]))
}

func (p project) metadata(version string, licences []file) []byte {
	text := fmt.Appendf(nil, "Metadata-Version: 2.4\nName: %s\nVersion: %s\nSummary: %s\nRequires-Python: %s\nLicense-Expression: %s\n",
		p.Name, version, p.Description, p.RequiresPython, p.License)
	for _, licence := range licences {
		text = fmt.Appendf(text, "License-File: %s\n", licence.name)
	}
	return text
}

func wheelHeaders(tags []string) []byte {
	text := []byte("Wheel-Version: 1.0\nGenerator: pleat-release\nRoot-Is-Purelib: false\n")
	for _, tag := range tags {
		text = fmt.Appendf(text, "Tag: py3-none-%s\n", tag)
	}
	return text
}

// recordOf returns the list of a wheel's files, which names itself without a hash.
func recordOf(name string, files []file) file {
	var text []byte
	for _, f := range files {
		sum := sha256.Sum256(f.data)
		text = fmt.Appendf(text, "%s,sha256=%s,%d\n", f.name, base64.RawURLEncoding.EncodeToString(sum[:]), len(f.data))
	}
	return file{name, 0o644, fmt.Appendf(text, "%s,,\n", name)}
}
