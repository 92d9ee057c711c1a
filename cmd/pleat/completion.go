package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completeWord is the first argument with which a shell asks for completions. The words so far follow it.
const completeWord = "__complete"

// completionScripts ask pleat at each Tab, so they never go stale. Where it offers nothing, they offer files.
var completionScripts = map[string]string{
	"bash": `_pleat() {
	local IFS=$'\n'
	COMPREPLY=($(pleat __complete "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _pleat pleat
`,
	"zsh": `_pleat() {
	local -a found=(${(f)"$(pleat __complete "${(@)words[2,CURRENT]}")"})
	if (( $#found )); then compadd -a found; else _files; fi
}
compdef _pleat pleat
`,
	"fish": `function __pleat_complete
	set -l current (commandline -ct)
	pleat __complete (commandline -opc)[2..] "$current"
end
complete -c pleat -f -n '__pleat_complete | string length -q' -a '(__pleat_complete)'
`,
}

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `Have your shell load it at each start. In zsh, that comes after compinit.

Examples:
  eval "$(pleat completion bash)"
  eval "$(pleat completion zsh)"
  pleat completion fish > ~/.config/fish/completions/pleat.fish`
}

func (c *completionCmd) Run(con *console) error {
	_, err := fmt.Fprint(con.out, completionScripts[c.Shell])
	return err
}

// completions returns the commands, flags or values that the last of the words may become.
func completions(command *kong.Node, words []string) []string {
	if len(words) == 0 {
		return nil
	}
	typed := words[len(words)-1]
	var awaited *kong.Flag // whose value is next
	for _, word := range words[:len(words)-1] {
		name, isFlag := strings.CutPrefix(word, "--")
		switch {
		case word == "=": // bash parts a flag from its value there
		case awaited != nil:
			awaited = nil
		case word == "--":
			return nil
		case isFlag:
			if flag := flagIn(command, name); flag != nil && !flag.IsBool() {
				awaited = flag
			}
		case childNamed(command, word) != nil:
			command = childNamed(command, word)
		case slices.ContainsFunc(command.Positional, func(p *kong.Positional) bool { return p.Passthrough }):
			return nil // the rest is an agent's
		}
	}
	if awaited != nil {
		return startingWith(typed, awaited.EnumSlice())
	}
	return startingWith(typed, offers(command, typed))
}

// offers returns what may stand where a word is being typed after a command.
func offers(command *kong.Node, typed string) []string {
	var offered []string
	if name, _, hasValue := strings.Cut(typed, "="); hasValue {
		if flag := flagIn(command, strings.TrimPrefix(name, "--")); flag != nil && flag.Enum != "" {
			for _, value := range flag.EnumSlice() {
				offered = append(offered, name+"="+value)
			}
		}
	} else if strings.HasPrefix(typed, "-") {
		for _, flag := range flagsOf(command) {
			offered = append(offered, "--"+flag.Name)
		}
	} else {
		for _, child := range command.Children {
			if !child.Hidden {
				offered = append(offered, child.Name)
			}
		}
		for _, argument := range command.Positional {
			offered = append(offered, argument.EnumSlice()...)
		}
	}
	return offered
}

// flagsOf returns those that may follow a command.
func flagsOf(command *kong.Node) []*kong.Flag {
	return slices.Concat(cmp.Or(command.DefaultCmd, command).AllFlags(true)...)
}

func flagIn(command *kong.Node, name string) *kong.Flag {
	for _, flag := range flagsOf(command) {
		if flag.Name == name {
			return flag
		}
	}
	return nil
}

func startingWith(typed string, words []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return word == "" || !strings.HasPrefix(word, typed) })
}
