package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// sharedFrom is how many commands must have a flag for it to be described once, apart from them.
const sharedFrom = 3

// A flagRow describes a flag. Flags of one name that differ in anything have different rows.
type flagRow struct{ name, form, byDefault, variables, meaning string }

// commandReference returns a section for each command, from its help, and one for the flags that they share.
func commandReference(t *testing.T) string {
	root := testParser(t).Model.Node
	leaves := root.Leaves(true)
	uses := map[flagRow]int{}
	for _, command := range leaves {
		for _, row := range flagRows(command) {
			uses[row]++
		}
	}

	index := newTable("Command", "Does")
	var sections []string
	var shared []flagRow
	for _, command := range leaves {
		var own []flagRow
		var others []string
		for _, row := range flagRows(command) {
			if uses[row] < sharedFrom {
				own = append(own, row)
				continue
			}
			others = append(others, row.name)
			if !slices.Contains(shared, row) {
				shared = append(shared, row)
			}
		}
		name := command.FullPath()
		index.Add(fmt.Sprintf("[%s](#%s)", code(name), strings.ReplaceAll(name, " ", "-")), escaped(command.Help))
		sections = append(sections, commandSection(command, own, others))
	}
	sections = append(sections, "## Shared flags\n\n"+flagTable(shared), "Every command takes these:\n\n"+flagTable(flagRows(root)))
	return index.String() + "\n" + strings.Join(sections, "\n")
}

func commandSection(command *kong.Node, own []flagRow, shared []string) string {
	parts := []string{"## " + command.FullPath() + "\n", escaped(command.Help) + "\n", textBlock(command.Detail)}
	if len(command.Positional) > 0 {
		table := newTable("Argument", "Meaning")
		for _, argument := range command.Positional {
			table.Add(code(argument.Summary()), escaped(argument.Help))
		}
		parts = append(parts, table.String())
	}
	if len(own) > 0 {
		parts = append(parts, flagTable(own))
	}
	if len(shared) > 0 {
		parts = append(parts, "[Shared flags](#shared-flags): "+codeList(shared)+".\n")
	}
	return strings.Join(parts, "\n")
}

func flagRows(command *kong.Node) (rows []flagRow) {
	for _, flag := range command.Flags {
		if flag.Hidden {
			continue
		}
		row := flagRow{name: "--" + flag.Name, form: "--" + flag.Name, meaning: escaped(flag.Help)}
		if !flag.IsBool() {
			row.form += " " + cmp.Or(flag.PlaceHolder, "VALUE")
		}
		if flag.Required {
			row.byDefault = "Required"
		} else if flag.Default != "" {
			row.byDefault = code(flag.Default)
		}
		row.variables = codeList(slices.DeleteFunc(slices.Clone(flag.Envs), func(name string) bool { return name == "-" }))
		rows = append(rows, row)
	}
	return rows
}

func flagTable(rows []flagRow) string {
	table := newTable("Flag", "Default", "Variable", "Meaning")
	for _, row := range rows {
		table.Add(code(row.form), row.byDefault, row.variables, row.meaning)
	}
	return table.String()
}

func code(text string) string { return "`" + strings.ReplaceAll(text, "|", `\|`) + "`" }

func codeList(items []string) string {
	var list []string
	for _, item := range items {
		list = append(list, code(item))
	}
	return strings.Join(list, ", ")
}

var markup = regexp.MustCompile(`[|*<$\\]`)

// escaped returns plain text as Markdown.
func escaped(text string) string { return markup.ReplaceAllString(text, `\$0`) }

// A textTable is Markdown whose columns are set to the left, since none holds figures.
type textTable struct{ strings.Builder }

func newTable(columns ...string) *textTable {
	table := &textTable{}
	table.Add(columns...)
	table.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
	return table
}

func (t *textTable) Add(cells ...string) { t.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
