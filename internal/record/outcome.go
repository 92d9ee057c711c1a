package record

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// outputScanBytes is how much is read at each end of a tool's output, which
	// is where programs say how they fared.
	outputScanBytes = 1 << 10
	// deepScanBytes is how much is read there for what must not be missed: the cause of a failure, totals, a commit.
	deepScanBytes = 16 << 10
	// lineScanBytes is how much of a line is read to see if it reports an error.
	lineScanBytes = 200
)

var errorOpenings = []string{"Error", "ERROR", "error:", "<tool_use_error>", "Failed", "ENOENT", "EISDIR", "EACCES", "Could not ", "cat: ", "File not found", "File does not exist"}

func opensWithError(output string) bool {
	body := withoutHeader(output)
	status, _ := exitStatus(prefix(output, len(output)-len(body)+argumentBytes))
	return status != 0 || opensWith(strings.TrimSpace(body), errorOpenings)
}

// withoutHeader leaves out the lines that a harness put ahead of a command's output.
func withoutHeader(output string) string {
	for frameLine.of(output) != meaningless {
		_, output, _ = strings.Cut(output, "\n")
	}
	return output
}

func opensWith(s string, openings []string) bool {
	return slices.ContainsFunc(openings, func(opening string) bool { return strings.HasPrefix(s, opening) })
}

// outcome says in one line what a tool's output came to, and whether it is a
// failure: by its flag, its exit status or, lacking those, its words.
func outcome(output string, flagged bool) (text string, wrong bool) {
	status, hasStatus := exitStatus(output)
	output, tagged := strings.CutPrefix(output, "<tool_use_error>")
	output = strings.TrimSuffix(output, "</tool_use_error>")
	wrong = flagged || tagged || status != 0
	lines := contentLines(output)
	if wrong || !hasStatus {
		worst := worstLine(lines)
		if wrong && severity(worst) < len(errorMarks) {
			worst = cmp.Or(worstLine(strings.Split(ends(output, deepScanBytes), "\n")), worst)
		}
		if worst != "" {
			return quoteLine(worst, outcomeBytes), true
		}
	}
	if len(lines) == 0 && status != 0 {
		// As likely a search that found nothing as a failure.
		return "no output, exit status " + strconv.Itoa(status), flagged || status != 1
	}
	return overview(output, lines), wrong
}

// contentLines returns the lines at the ends of an output that are the tool's own.
func contentLines(output string) (lines []string) {
	for line := range strings.Lines(ends(output, outputScanBytes)) {
		line = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "<output>"), "</output>")
		if line != "" && frameLine.of(line) == meaningless {
			lines = append(lines, line)
		}
	}
	return lines
}

// jsonPunctuation takes more tokens than the values that it surrounds.
var jsonPunctuation = strings.NewReplacer(`": "`, ": ", `":"`, ": ", `": `, ": ", `":`, ": ", `"`, "")

// overview gives a short output whole, and a long one by its ends.
func overview(output string, lines []string) string {
	const fewLines = 12
	if len(lines) == 0 {
		return "no output"
	}
	start := strings.Join(lines[:min(len(lines), fewLines)], " ")
	if opensWith(start, []string{`{"`, `[{`, `{ "`, `[ {`}) {
		return oneLine(jsonPunctuation.Replace(quoteLine(start, 2*outcomeBytes)), outcomeBytes)
	}
	whole := quoteLine(start, outcomeBytes)
	count := strings.Count(strings.TrimSpace(output), "\n") + 1
	if len(lines) == 1 || count == 1 || len(lines) <= fewLines && !strings.HasSuffix(whole, ellipsis) {
		return whole
	}
	first := strings.TrimSuffix(quoteLine(lines[0], outcomeBytes/3), ellipsis)
	return first + " " + ellipsis + " " + quoteLine(lines[len(lines)-1], outcomeBytes/2) + " (" + strconv.Itoa(count) + " lines)"
}

var (
	editMade = strings.Fields(`ok done success successful successfully updated created edited applied wrote written replaced saved modified added
		deleted removed inserted patched changed appended overwritten`)
	editNotMade = strings.Fields(`not no cannot can't couldn't didn't doesn't wasn't unable error errors failed failure invalid rejected refused denied declined
		blocked aborted cancelled canceled interrupted timed false must multiple matches identical since read-only`)
)

// editStatus goes by the first sentence of an edit's result. One that says neither is unclear, and so no change is claimed.
func editStatus(output string, flagged bool, files []string) status {
	if exit, _ := exitStatus(output); flagged || exit != 0 || opensWithError(output) {
		return wentWrong
	}
	lines := contentLines(prefix(output, outputScanBytes))
	if len(lines) == 0 {
		return succeeded
	}
	sentence, _ := cutSentence(strings.Join(lines[:1], ""))
	if sentence == "{" {
		sentence = strings.Join(lines[:min(len(lines), 3)], " ")
	}
	for _, file := range files {
		sentence = strings.ReplaceAll(sentence, file, " ")
	}
	result := unclear
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(prefix(sentence, lineScanBytes), `":`, " "))) {
		word = strings.Trim(word, `.,:;!"()[]{}`)
		if slices.Contains(editNotMade, word) {
			return wentWrong
		}
		if slices.Contains(editMade, word) {
			result = succeeded
		}
	}
	return result
}

var stoppage = regexp.MustCompile(`(?i)\b(?:cancell?ed|declined|blocked|denied|rejected|refused|aborted|interrupted|read-only|not (?:allowed|permitted))\b`)

// stoppedWrite reports whether a shell's write, which says nothing when it works, got one line that says that it did not run.
func stoppedWrite(output string) bool {
	_, ran := exitStatus(output)
	return !ran && len(output) <= lineScanBytes && !strings.Contains(output, "\n") && stoppage.MatchString(output)
}

var commitHeading = regexp.MustCompile(`(?m)^\[[^\]\n]+ [0-9a-f]{7,40}\] .*`)

// commitLine returns the line in which git names a new commit.
func commitLine(command, output string) string {
	if !strings.Contains(command, "git ") {
		return ""
	}
	return quoteLine(commitHeading.FindString(ends(output, deepScanBytes)), outcomeBytes)
}

var totalsLine = regexp.MustCompile(`\b\d+ (?:tests? )?(?:passed|failed|passing|failing)\b|^Ran \d+ tests?|^(?:OK|FAILED)(?: \(|$)|^(?:ok|FAIL)\s+\S+\s+[\d(]|` +
	`^[#ℹ] (?:pass|fail) \d|^Tests run: \d|^\d+ (?:examples?|runs|tests?), \d|(?:Passed|Failed): +\d`)

// testTotals returns the last lines in which a test runner counts its results, and among them the first that tells of a failure.
func testTotals(command, output string) string {
	const most = 2
	reach := outputScanBytes / 4
	if hasAny(prefix(command, callBytes), "test", "spec", "check", "tox") {
		reach = deepScanBytes
	}
	var found []string
	for line := range strings.Lines(suffix(output, reach)) {
		line = strings.Trim(prefix(line, lineScanBytes), "= \t\r\n")
		if hasAny(line, "ass", "ail", "AIL", "Ran ", "OK", "ok ") && totalsLine.MatchString(line) && !looksLikeSource(line) {
			found = append(found, line)
		}
	}
	last := max(len(found)-most, 0)
	if i := slices.IndexFunc(found, func(line string) bool { return severity(line) > 0 }); i >= 0 && i < last {
		found[last] = found[i]
	}
	return quoteLine(strings.Join(found[last:], " "), outcomeBytes)
}

// exitStatus finds the status that a harness put at either end of an output.
func exitStatus(output string) (status int, ok bool) {
	const reachBytes = 120
	for _, end := range [...]string{prefix(output, reachBytes), suffix(output, reachBytes)} {
		for _, mark := range bySign[exitMark] {
			_, rest, _ := strings.Cut(end, mark.text)
			if digits := len(rest) - len(strings.TrimLeft(rest, "-0123456789")); digits > 0 {
				status, err := strconv.Atoi(rest[:digits])
				return status, err == nil
			}
		}
	}
	return 0, false
}

// worstLine returns the line that best says what went wrong, if any does.
func worstLine(lines []string) string {
	worst, highest := "", 0
	for _, line := range lines {
		// A traceback ends with its cause; all else starts with it.
		line = strings.TrimSpace(line)
		if s := severity(line); s > highest || s == highest && s > 0 && strings.HasPrefix(worst, "Traceback") {
			worst, highest = line, s
		}
	}
	return worst
}

// errorMarks are the signs of a line that reports an error, the more telling first.
var errorMarks = [...][]string{
	{"Error: ", "error: ", "Exception: ", "ERROR:", "ERROR ", "panic: ", "fatal: ", "FATAL", "error TS", "error[", `"error":`, "错误：", "エラー："},
	{"FAIL", "not found", "No module named", "annot find ", "No such file", "ermission denied", "onnection refused", "timed out", "Traceback (most", " failed", "Segmentation fault", "undefined: ", "malformed", "npm ERR!", "失败", "失敗"},
}

// severity is above zero for a line that reports an error, and higher if it
// names the cause. Source code and search hits that speak of errors do not count.
func severity(line string) int {
	line = prefix(line, lineScanBytes)
	highest := 0
	for i := 0; i+2 < len(line); i++ {
		for _, mark := range marksByStart[startKey(line[i:])] {
			if mark.severity > highest && strings.HasPrefix(line[i:], mark.text) && !deniesNext(line[:i]) {
				highest = mark.severity
			}
		}
	}
	if highest == 0 || looksLikeSource(line) {
		return 0
	}
	return highest
}

// deniesNext reports whether text ends by saying that there is none of what follows.
func deniesNext(text string) bool {
	text = strings.TrimSuffix(strings.TrimSuffix(text, " "), " tests")
	return text == "0" || strings.HasSuffix(text, " 0") || strings.EqualFold(suffix(text, 3), " no") || strings.EqualFold(text, "no")
}

type errorMark struct {
	text     string
	severity int
}

// marksByStart lets one pass over a line look for all the marks.
var marksByStart = func() (index [1 << 10][]errorMark) {
	for rank, marks := range errorMarks {
		for _, text := range marks {
			index[startKey(text)] = append(index[startKey(text)], errorMark{text, len(errorMarks) - rank})
		}
	}
	return index
}()

func startKey(s string) int { return (int(s[0])<<6 ^ int(s[1])<<3 ^ int(s[2])) % (1 << 10) }

func looksLikeSource(line string) bool {
	numbered := strings.TrimLeft(line, "0123456789")
	return len(numbered) < len(line) && opensWith(numbered, []string{"\t", "→", ": ", ":\t"}) ||
		opensWith(line, []string{"//", "# ", "* ", "+", "- "}) || strings.IndexByte("{;,(", line[len(line)-1]) >= 0 ||
		hasAny(line, `("`, `('`, "(`", `": null`, `":null`)
}

func hasAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
