package record

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// outputScanBytes is how much is read at each end of a tool's output, which
	// is where programs say how they fared.
	outputScanBytes = 1 << 10
	// lineScanBytes is how much of a line is read to see if it reports an error.
	lineScanBytes = 200
)

var (
	// What harnesses write ahead of a command's exit status.
	statusMarks = []string{"<returncode>", "xit code: ", "xit code ", "xited with code ", "xit status ", `"exit_code":`}
	// Lines of a harness's own around a command's output.
	frameOpenings = []string{
		"<returncode>", "<output>", "</output>", "Exit code", "Wall time", "Output:", "Chunk ID:", "Process exited",
		"Original token count", "(Open file:", "(Current directory:", "bash-$", "[The command completed", "[Current working",
		"[Python interpreter", "[Command finished", "Command exited",
	}
	errorOpenings = []string{"Error", "ERROR", "error:", "<tool_use_error>", "Failed", "ENOENT", "EISDIR", "EACCES", "Could not ", "File not found", "File does not exist"}
)

func opensWithError(output string) bool { return opensWith(strings.TrimSpace(output), errorOpenings) }

// outcome says in one line what a tool's output came to, and whether it is a
// failure: by its flag, its exit status or, lacking those, its words.
func outcome(output string, flagged bool) (text string, wrong bool) {
	sample := ends(output, outputScanBytes)
	if before, _, ok := strings.Cut(sample, "<system-reminder>"); ok {
		sample = before
	}
	status, hasStatus := exitStatus(sample)
	wrong = flagged || status != 0

	var buffer [64]string
	lines := buffer[:0]
	for line := range strings.Lines(sample) {
		if line = strings.TrimSpace(line); line != "" && !opensWith(line, frameOpenings) {
			lines = append(lines, line)
		}
	}
	if wrong || !hasStatus {
		if line := worstLine(lines); line != "" {
			return oneLine(line, outcomeBytes), true
		}
	}
	switch {
	case len(lines) == 0 && status != 0:
		// As likely a search that found nothing as a failure.
		return "no output, exit status " + strconv.Itoa(status), flagged || status != 1
	case len(lines) == 0:
		return "no output", wrong
	}
	whole := oneLine(strings.Join(lines[:min(len(lines), 12)], " "), outcomeBytes)
	if len(lines) == 1 || len(lines) <= 12 && !strings.HasSuffix(whole, ellipsis) {
		return whole, wrong
	}
	count := strings.Count(strings.TrimSpace(output), "\n") + 1
	if count == 1 {
		return whole, wrong
	}
	first := strings.TrimSuffix(oneLine(lines[0], outcomeBytes/2), ellipsis)
	return first + " " + ellipsis + " " + oneLine(lines[len(lines)-1], outcomeBytes/2) + " (" + strconv.Itoa(count) + " lines)", wrong
}

// exitStatus finds the status that a harness put at either end of an output.
func exitStatus(output string) (status int, ok bool) {
	const reachBytes = 120
	for _, end := range [...]string{prefix(output, reachBytes), suffix(output, reachBytes)} {
		for _, mark := range statusMarks {
			_, rest, _ := strings.Cut(end, mark)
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
		if s := severity(line); s > highest || s == highest && s > 0 && strings.HasPrefix(worst, "Traceback") {
			worst, highest = line, s
		}
	}
	return worst
}

// errorMarks are the signs of a line that reports an error, the more telling first.
var errorMarks = [...][]string{
	{"Error: ", "error: ", "Exception: ", "ERROR:", "ERROR ", "panic: ", "fatal: ", "FATAL", "error TS", "error[", `"error":`, "错误：", "エラー："},
	{"FAIL", "not found", "No such file", "ermission denied", "onnection refused", "timed out", "Traceback (most", " failed", "Segmentation fault", "undefined: ", "malformed", "npm ERR!", "失败", "失敗"},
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
