package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/pleat/pleat/internal/catalog"
)

// filterFlags choose a part of what is stored.
type filterFlags struct {
	Since   moment `placeholder:"WHEN" xor:"since" help:"Only what is from this time on: a date such as 2030-01-31, today, or an age such as 7d."`
	Project string `placeholder:"FOLDER" xor:"project" help:"Only the work in this folder or below it, such as . for here. Its last name will do."`
}

func (f *filterFlags) chooses() bool { return f.Project != "" || !time.Time(f.Since).IsZero() }

func (f *filterFlags) filter() catalog.Filter {
	filter := catalog.Filter{Since: time.Time(f.Since)}
	if f.Project == "" {
		return filter
	}
	folder := kong.ExpandPath(f.Project)
	filter.Projects = []string{filepath.Clean(f.Project), folder}
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		filter.Projects = append(filter.Projects, resolved)
	}
	return filter
}

// A moment is a time as people give it.
type moment time.Time

// UnmarshalText is called by the flag parser.
func (m *moment) UnmarshalText(text []byte) error {
	given, now := strings.TrimSpace(string(text)), time.Now()
	switch strings.ToLower(given) {
	case "today":
		given = now.Format(time.DateOnly)
	case "yesterday":
		given = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	for _, layout := range []string{time.DateOnly, minuteLayout, time.RFC3339} {
		if at, err := time.ParseInLocation(layout, given, time.Local); err == nil {
			*m = moment(at)
			return nil
		}
	}
	var age period
	if age.UnmarshalText([]byte(given)) != nil {
		return fmt.Errorf("%.40q is not a time: write a date as 2030-01-31, or an age as 7d or 12h", text)
	}
	*m = moment(now.Add(-time.Duration(age)))
	return nil
}

// shortFolder returns a folder as a person would write it, safe to print on one line.
func shortFolder(folder string) string {
	if home, err := os.UserHomeDir(); err == nil && filepath.Dir(home) != home {
		if below, err := filepath.Rel(home, folder); err == nil && filepath.IsLocal(below) {
			folder = filepath.Join("~", below)
		}
	}
	return strings.Join(strings.FieldsFunc(folder, func(r rune) bool { return !unicode.IsPrint(r) }), " ")
}
