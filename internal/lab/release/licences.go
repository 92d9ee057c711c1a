package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

var licenceName = regexp.MustCompile(`(?i)^([\w-]*-)?(licen[cs]e|copying|notice)(-[\w-]*)?(\.(md|txt))?$`)

// thirdPartyLicences gathers the licences of all that is linked into the program, as their terms ask.
func thirdPartyLicences(env []string) (text []byte, err error) {
	const line = "{{if .Standard}}Go\t{{.Root}}{{else if not .Module.Main}}{{.Module}}\t{{.Module.Dir}}{{end}}"
	list, err := output(env, "go", "list", "-deps", "-f", line, mainPackage)
	if err != nil {
		return nil, err
	}
	folders := map[string]string{}
	for line := range strings.SplitSeq(list, "\n") {
		module, folder, _ := strings.Cut(line, "\t")
		folders[module] = folder
	}
	for _, module := range slices.Sorted(maps.Keys(folders)) {
		if text, err = appendLicences(text, module, os.DirFS(folders[module])); err != nil {
			return nil, err
		}
	}
	return text, nil
}

func appendLicences(text []byte, module string, folder fs.FS) ([]byte, error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.IsDir() || !licenceName.MatchString(e.Name()) })
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s has no licence file, so it cannot be shipped: find its terms, or do without it", module)
	}
	for _, entry := range entries {
		licence, err := fs.ReadFile(folder, entry.Name())
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "==== %s: %s\n\n%s\n\n", module, entry.Name(), licence)
	}
	return text, nil
}
