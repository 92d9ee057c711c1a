package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// The lengths of a call's line, at most.
const (
	callBytes     = 200
	argumentBytes = 60 // for each after the first
	outcomeBytes  = 200
	pathBytes     = 240
)

// A purpose is what a call is for.
type purpose uint8

const (
	otherPurpose purpose = iota
	looking              // at files or listings, with a shell or a search tool
	viewing              // of whole files
	editing              // of files, with a tool that says whether it did
	writing              // of files, with a shell
	acting               // on something other than files: a booking, a message, a push
	checking             // with tests, which gave their totals
	committing
)

// A status is what came of a call.
type status uint8

const (
	unanswered status = iota
	unclear           // an edit's result that does not say whether it was made
	succeeded
	wentWrong
	refused
)

// An action is a call and what came of it.
type action struct {
	line    string
	role    meaning
	purpose purpose
	files   []string // which it has touched only if it succeeded
	// arguments is kept only for a tool with a role.
	arguments []message.Argument
	command   string
	// change is the start of what an edit puts in its file.
	change string

	status  status
	outcome string
	// result is the message that answered, and stub is set if that only points at an earlier one.
	result ident.ID
	stub   *stub
}

func newAction(name string, arguments []message.Argument) *action {
	a := &action{role: roleOf(name), command: commandOf(arguments)}
	if a.role != meaningless {
		a.arguments = arguments
	}
	a.purpose, a.files = touchedFiles(name, arguments)
	switch {
	case len(a.files) > 0:
		a.line = describeCall(name, []message.Argument{{Value: strings.Join(a.files, " ")}})
		a.change = changeOf(arguments)
	case a.command != "":
		a.purpose, a.files = readCommand(a.command)
		a.line = describeCall(name, []message.Argument{{Value: withoutHereDocument(a.command)}})
	default:
		a.purpose = purposeOfTool(name)
		a.line = describeCall(name, arguments)
	}
	return a
}

// complete takes one block of the call's result.
func (a *action) complete(output string, flagged bool) {
	output = strings.TrimSpace(output)
	first := a.status == unanswered
	switch {
	case !first && (a.status != succeeded || len(a.files) > 0):
	case resultOpening.of(output) == refusal:
		sentence, _ := cutSentence(prefix(output, outcomeBytes))
		a.status, a.outcome = refused, quoteLine(sentence, outcomeBytes)
	case a.purpose == viewing && !flagged && !opensWithError(output): // a file may well hold the word "error"
		a.status = succeeded
	case a.keepsTodo() && !flagged && !opensWithError(output): // and so may the list that comes back
		a.status = succeeded
		a.outcome = quoteLine(output, outcomeBytes)
	case a.purpose == writing && stoppedWrite(output):
		a.status, a.outcome = wentWrong, quoteLine(output, outcomeBytes)
	case a.purpose == editing:
		a.status = editStatus(output, flagged, a.files)
		if a.status != succeeded {
			a.outcome, _ = outcome(output, a.status == wentWrong)
		}
	default:
		a.completeRun(output, flagged || a.purpose == viewing, first)
	}
}

func (a *action) completeRun(output string, flagged, first bool) {
	if a.purpose == looking && !flagged && !opensWithError(output) {
		a.status = succeeded
		a.outcome = cmp.Or(a.outcome, overview(output, contentLines(output)))
		return
	}
	text, wrong := outcome(output, flagged)
	if commit := commitLine(a.command, output); commit != "" {
		a.purpose = committing
		text, wrong = commit, false
	} else if totals := testTotals(a.command, output); totals != "" && a.command != "" {
		a.purpose = checking
		if wrong && !strings.Contains(totals, text) && !strings.Contains(text, totals) {
			totals += "; " + text
		}
		text = totals
	}
	if wrong {
		a.status, a.outcome = wentWrong, text
	} else if first {
		a.status, a.outcome = succeeded, text
	}
}

// addLoaded gives the tools that a call has loaded as its outcome.
func (a *action) addLoaded(tools []string) {
	if len(tools) > 0 {
		a.outcome = quoteLine("loaded "+strings.Join(tools, ", "), outcomeBytes)
	}
}

func (a *action) keepsTodo() bool {
	return a.role == writesTodo || a.role == addsTask || a.role == updatesTask
}

// changed reports whether the call is known to have changed its files.
func (a *action) changed() bool {
	return a.status == succeeded && len(a.files) > 0 && a.purpose != viewing
}

func (a *action) argument(keys ...string) string {
	for _, argument := range a.arguments {
		if slices.Contains(keys, argument.Key) {
			return argument.Value
		}
	}
	return ""
}

// commandOf returns the shell command among a call's arguments, without the
// "cd … &&" that agents put before every one.
func commandOf(arguments []message.Argument) string {
	var words []string
	for _, a := range arguments {
		if key := value(a.Key, "["); key == "command" || key == "cmd" {
			words = append(words, a.Value)
		}
	}
	if len(words) == 3 && strings.HasPrefix(words[1], "-") && strings.HasSuffix(words[1], "c") {
		words = words[2:] // bash -lc
	}
	command := strings.TrimSpace(strings.Join(words, " "))
	if rest, ok := strings.CutPrefix(command, "cd "); ok {
		if _, rest, _ = strings.Cut(rest, " "); strings.HasPrefix(rest, "&& ") {
			command = rest[len("&& "):]
		}
	}
	return command
}

// withoutHereDocument leaves out the text that a command feeds to a program.
func withoutHereDocument(command string) string {
	line, rest, _ := strings.Cut(command, "\n")
	if rest == "" || !strings.Contains(line, "<<") && !strings.Contains(line, " -c ") || strings.Contains(line, "git commit") {
		return command
	}
	return line + " " + ellipsis
}

// describeCall gives a call as one line, with its chief argument first.
func describeCall(name string, arguments []message.Argument) string {
	var b strings.Builder
	b.WriteString(cmp.Or(oneLine(name, argumentBytes), "a tool"))
	isChief := func(a message.Argument) bool {
		key := value(a.Key, "[.")
		return key == "" || key == "query" || key == "pattern" || key == "url"
	}
	for _, a := range arguments {
		if isChief(a) && b.Len() < callBytes {
			b.WriteString(" " + oneLine(a.Value, 2*callBytes))
		}
	}
	for _, a := range arguments {
		if !isChief(a) && a.Value != "" && b.Len() < callBytes {
			b.WriteString(" " + oneLine(a.Key, argumentBytes) + "=" + quoteLine(a.Value, argumentBytes))
		}
	}
	return strings.ReplaceAll(quoteLine(b.String(), callBytes), arrow, " -> ")
}

var (
	changeVerbs = strings.Fields("edit write creat replace insert patch append delete remove update save")
	viewVerbs   = strings.Fields("read view open")
	searchVerbs = strings.Fields("grep glob ls list_dir list_directory list_files find find_file search_files search_file_content")
	actVerbs    = strings.Fields("create update delete remove cancel book send post set modify transfer submit deploy merge return exchange")
	pathKeys    = strings.Fields("path file_path filepath filename file_name file target_file absolute_path notebook_path")
	patchHeads  = []string{"*** Update File: ", "*** Add File: ", "*** Delete File: "}
)

// touchedFiles returns the files that a tool changes or reads, if that is what it does.
func touchedFiles(name string, arguments []message.Argument) (purpose, []string) {
	const maxVerbBytes, patchScanBytes = 16, 64 << 10
	verb := name
	var files []string
	for _, a := range arguments {
		switch {
		case strings.Contains(prefix(a.Value, argumentBytes), "*** Begin Patch"):
			verb = "patch"
			for line := range strings.Lines(prefix(a.Value, patchScanBytes)) {
				if opensWith(line, patchHeads) {
					_, file, _ := strings.Cut(line, ": ")
					files = append(files, oneLine(file, pathBytes))
				}
			}
		case a.Key == "command" && len(a.Value) <= maxVerbBytes: // an editor with subcommands
			verb = a.Value
		case slices.Contains(pathKeys, strings.ToLower(a.Key)):
			files = append(files, oneLine(a.Value, pathBytes))
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return file == "" })
	verb = strings.ToLower(verb)
	switch {
	case hasAny(verb, changeVerbs...):
		return editing, files
	case hasAny(verb, viewVerbs...):
		return viewing, files
	}
	return otherPurpose, nil
}

// changeOf returns the lines that a replacement adds, or else those that it removes.
// Of a file that is written whole it tells only if that is short: a long one opens with imports.
func changeOf(arguments []message.Argument) string {
	const changeScanBytes, shortFileBytes = 8 << 10, 2 * outcomeBytes
	var before, after string
	for _, a := range arguments {
		key := a.Key[strings.LastIndexByte(a.Key, '.')+1:]
		switch {
		case strings.HasPrefix(key, "old") && before == "":
			before = prefix(a.Value, changeScanBytes)
		case strings.HasPrefix(key, "new") && after == "":
			after = prefix(a.Value, changeScanBytes)
		case (key == "content" || key == "file_text") && len(a.Value) <= shortFileBytes:
			after = a.Value
		}
	}
	only := func(text, other string) (lines string) {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(lines) < 2*outcomeBytes && !strings.Contains(other, line) {
				lines += line + " "
			}
		}
		return quoteLine(lines, outcomeBytes)
	}
	if added := only(after, before); added != "" {
		return "now has: " + added
	}
	if removed := only(before, after); removed != "" {
		return "no longer has: " + removed
	}
	return ""
}

func purposeOfTool(name string) purpose {
	name = strings.ToLower(name)
	if slices.Contains(searchVerbs, name) {
		return looking
	}
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' || r == '-' || r == '.' }) {
		if slices.Contains(actVerbs, word) {
			return acting
		}
	}
	return otherPurpose
}

var (
	lookingCommands = []string{"cat ", "sed -n", "nl ", "head ", "tail ", "grep ", "rg ", "ls ", "find ", "wc ", "pwd ", "tree ", "which ",
		"git status", "git diff", "git log", "git show"}
	actingCommands = []string{"git push", "git tag ", "git merge", "git rebase", "git reset", "git checkout", "git restore", "git stash", "git apply",
		"git revert", "gh pr ", "gh release", "publish", " install ", "deploy"}
	movingCommands = []string{"patch -p", " mv ", " cp ", " rm "}
)

// readCommand tells what a shell command is for, and the file that it writes or shows where that is plain.
func readCommand(command string) (purpose, []string) {
	line := value(prefix(command, 2*callBytes), "\n")
	words := strings.Fields(line)
	if len(words) == 0 {
		return otherPurpose, nil
	}
	file := func(word string) []string {
		if word = strings.Trim(word, `"'`); hasExtension(word) && !strings.ContainsAny(word, "*$") {
			return []string{oneLine(word, pathBytes)}
		}
		return nil
	}
	simple := !hasAny(line, "&&", "; ", "|")
	redirect := slices.IndexFunc(words, func(word string) bool { return word == ">" || word == ">>" })
	switch {
	case words[0] == "cat" && redirect > 0 && redirect+1 < len(words):
		return writing, file(words[redirect+1])
	case strings.HasPrefix(line, "sed -i") && !strings.Contains(command, "&&"):
		return writing, file(command[strings.LastIndexAny(command, " \n")+1:])
	case words[0] == "cat" && len(words) == 2 && simple && file(words[1]) != nil:
		return viewing, file(words[1])
	case hasAny(" "+line, actingCommands...) && (!simple || !opensWith(line, lookingCommands)):
		return acting, nil
	case hasAny(" "+line, movingCommands...):
		return writing, nil
	case opensWith(line+" ", lookingCommands) && redirect < 0 && !strings.Contains(line, "&&"):
		return looking, nil
	}
	return otherPurpose, nil
}
