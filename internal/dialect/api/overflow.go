package api

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// Every server words an overflow in its own way, but all say the same thing:
// that the input, or the window, has been exceeded. The patterns here are the
// vocabulary for each part of that statement, and apply to a simplified text.

const (
	// capWord stands for every name of the output cap.
	capWord = "outputcap"
	// numberPattern is a count, which may have its thousands marked.
	numberPattern = `\d+(?:,\d{3})*`
	inputPattern  = `(?:inputs?|prompts?|messages?|conversation|history|query)`
)

var (
	links    = regexp.MustCompile(`https?://\S+`)
	capNames = regexp.MustCompile(`max[_ ]?(?:output|completion|new|gen)[_ ]?(?:tokens?|len\w*)|\bmax_?tokens(?:_to_sample)?|budget_tokens|thinking.?budget|\b(?:n|num)_predict|` +
		`(?:output|completion|generated|new|response) tokens?|tokens (?:you requested|to generate)|` +
		`max(?:imum)? tokens (?:must|should|cannot|is too|value|param)|max(?:imum)? (?:output|completion)\b(?: tokens?)?`)
	// capAndInput is their sum, which is the size of neither.
	capAndInput = regexp.MustCompile(`(?:input|prompt) (?:and|plus|\+) (?:max\w* )?` + capWord)
	marks       = strings.NewReplacer("_", " ", "`", "", `\n`, "\n", `\`, "", "'", "", "’", "")

	namesRate = regexp.MustCompile(`rate.?limit|throttl|quota|resource.?exhausted|too many requests|usage limit|concurren|overloaded|service unavailable|` +
		`(?:\bper|tokens ?/)[ -]?(?:\d+ )?(?:sec|min|hour|day|week|month)|\b(?:[io]?t|r)p[smhd]\b|hourly|daily|weekly|monthly|` +
		`please wait|(?:try again|retry) (?:in|after) (?:\d|a (?:few|sec|min|moment|while|bit|little|short|couple))|slow down|spend(?:ing)? limit|\b(?:credits?|balance|budget has been)\b|限流|频率|速率|配额|额度|余额|每分钟`)
	namesWindow = regexp.MustCompile(`context[ -]?(?:length|window|size|limit|overflow|exceeded)|(?:max|maximum|available|model|models) context\b|` +
		`max(?:imum)? (?:model|seq|sequence) len|model(?:s)? max(?:imum)? (?:length|limit)|conversation limit|\bn ctx|max position embeddings|上下文`)
	namesInput = regexp.MustCompile(`\b` + inputPattern + `(?: \w+)? (?:tokens?|length|len)\b|` +
		`(?:tokens?|length|size) (?:in|of|from|for) (?:\w+ ){0,2}` + inputPattern + `\b|` +
		`\b(?:` + inputPattern + `|context)(?: size| text| content| you \w+)?(?: \([^)]*\))?(?: is| are| was)? (?:too (?:long|large|big)|exceed|longer than)|` +
		`\b` + inputPattern + ` (?:has|have|contains?|with|of|is|resulted in) \(?\d[\d,]* tokens|\d in the (?:messages|prompt|input)|` +
		`(?:输入|提示词?|对话|消息|prompt ?)(?:内容|文本)?(?:的|总)?(?:长度|过长|太长|超长| ?token)`)
	namesTokens = regexp.MustCompile(`\btokens\b|token ?(?:limit|count|length|num|size|数)|max(?:imum)? token\b|sequence length|too long for (?:the |this )?model`)
	// namesPart is what may have a limit of its own, which no fold gets under.
	namesPart = regexp.MustCompile(`\b(?:tools?|functions?|schema|stop|logit|images?|files?|audio|instructions?)\b`)
	// namesPayer tells the tokens that someone may use up from those of one request.
	namesPayer   = regexp.MustCompile(`\b(?:key|account|plan|trial|team|subscription|allowance|used|tokens an? (?:hour|day|week|month))\b`)
	namesRequest = regexp.MustCompile(`\b(?:this|the|your) request|\bmodel`)
	namesExcess  = regexp.MustCompile(`exceed|overflow|surpass|beyond|too (?:long|large|big|many|much)|(?:longer|larger|greater|bigger|more) than|` +
		`(?:over|above) (?:the|its|max|limit)|(?:not|nt|no longer) fit|insufficient|not within|reduce|shorten|reached|is full|out of (?:range|context|room)|\d(?: tokens)?\)? ?> ?\D{0,30}\d|` +
		`(?:must|should) (?:be|have) (?:<|less|fewer|at most|no more|within|\[)|(?:at most|up to|supports|only(?: \w+)?) \d|(?:max\w*|context) [a-z ]{0,25}(?:is|of) \d|超|过长|太长`)
	// noRoomLeft is vLLM's complaint about a cap that it worked out from the window itself.
	noRoomLeft = regexp.MustCompile(capWord + ` must be at least 1, got -\d`)
)

// simplify leaves the words of an error, with one name for the output cap.
func simplify(text string) string {
	text = links.ReplaceAllString(strings.ToLower(text), "")
	text = marks.Replace(capNames.ReplaceAllString(text, capWord))
	return capAndInput.ReplaceAllString(text, "input tokens in sum")
}

// readOverflow reports whether a simplified error is an overflow, and returns the sizes that it states.
func readOverflow(text string) (sizes, bool) {
	if !namesExcess.MatchString(text) {
		return sizes{}, noRoomLeft.MatchString(text)
	}
	s := readSizes(text)
	switch window := namesWindow.MatchString(text); {
	case namesInput.MatchString(text):
		return s, true
	case strings.Contains(text, capWord):
		// A cap that is too large by itself is the agent's affair, unless it is the window that it does not fit.
		return s, window && s.limit > 0 && (s.output >= s.limit || s.input > 0)
	case window:
		return s, true
	}
	// An overflow may advise another plan, but then it names the request or the model.
	usedUp := namesPayer.MatchString(text) && !namesRequest.MatchString(text)
	return s, namesTokens.MatchString(text) && !namesPart.MatchString(text) && !usedUp
}

// sizes are the numbers of an overflow. Each is 0 if it was not stated.
type sizes struct{ input, output, limit int }

// A role is what a number in an overflow measures.
type role uint8

const (
	noRole role = iota
	inputRole
	outputRole
	totalRole
	limitRole
)

// A label is words that give a number its role.
type label struct {
	role  role
	words *regexp.Regexp
}

var (
	// A number that is joined to a word is part of a name, such as a model's.
	numbers    = regexp.MustCompile(`[a-z\d][a-z\d.-]*[a-z-][a-z\d.-]*|[a-z]\d+|` + numberPattern + `(?:\.\d+)?`)
	inequality = regexp.MustCompile(`(` + numberPattern + `)(?: tokens)?(?: \+ (` + numberPattern + `))? ?> ?(` + numberPattern + `)( -)?`)
	clauseEnd  = regexp.MustCompile(`(?s)^.*(?:[.,;] |[\n，。]|\b(?:but|however|while|and)\b)`)

	// labelsAfter follow a number, and outrank labelsBefore, which stand in its clause. Both are tried in order.
	labelsAfter = []label{
		{noRole, regexp.MustCompile(`^ ?(?:char|byte|[kmg]i?b\b|image|item|page|%|(?:tokens )?(?:over|too many|more))`)},
		{limitRole, regexp.MustCompile(`^(?: tokens?)? (?:max|context|limit)`)},
		{outputRole, regexp.MustCompile(`^(?: tokens)?(?: (?:in|for|of) (?:the )?)? ?(?:completion|output)`)},
		{inputRole, regexp.MustCompile(`^(?: tokens)?(?: (?:in|from|of) (?:the |text )?)? ?(?:input|prompt|messages)`)},
	}
	labelsBefore = []label{
		// vLLM stops counting at the limit, so its "at least" is not the input's size.
		{noRole, regexp.MustCompile(`(?:at least|bound for|in sum|\bby|code|status|error|\bid|http)\W*$`)},
		{outputRole, regexp.MustCompile(capWord + `(?: is too large| is| of)?[ (:=]*$`)},
		{inputRole, regexp.MustCompile(`(?:got|received|given|actual|current|provided|\bhas|contains|resulted in)(?: length| tokens| about)?(?: is)?[ (:=]*$`)},
		{totalRole, regexp.MustCompile(`requested(?: about)?[ (:=]*$`)},
		{limitRole, regexp.MustCompile(`\bmax|limit|context|window|allowed|\bn ctx|at most|up to|supports|than|exceeds?(?: the)?[ (]*$|<|最大|上限|限制`)},
		{totalRole, regexp.MustCompile(`requested|total|` + capWord)},
		{inputRole, regexp.MustCompile(inputPattern + `|request|length|tokens|输入`)},
	}
	rangeEnd = regexp.MustCompile(`\[[01], ?(\d+)\]`)
)

// readSizes gives each number the role that the words around it name. A wrong
// limit would be kept for long, so it returns none that it is in doubt of.
func readSizes(text string) sizes {
	if m := inequality.FindStringSubmatch(text); m != nil && m[4] == "" && !strings.Contains(text, capWord+": "+m[0]) {
		return sizes{input: parseCount(m[1]), output: parseCount(m[2]), limit: parseCount(m[3])}
	}
	if m := rangeEnd.FindStringSubmatch(text); m != nil {
		return sizes{limit: parseCount(m[1])}
	}
	stated := map[role]int{}
	var inTokens bool
	from := 0
	for _, at := range numbers.FindAllStringIndex(text, -1) {
		n := parseCount(text[at[0]:at[1]])
		if n == 0 {
			continue
		}
		r := roleOf(clauseEnd.ReplaceAllString(text[from:at[0]], ""), text[at[1]:])
		from = at[1]
		if stated[r] == 0 || r == limitRole && n < stated[r] && isRound(n) {
			stated[r] = n
			inTokens = inTokens || r == limitRole && strings.HasPrefix(text[at[1]:], " token")
		}
	}
	s := sizes{output: stated[outputRole], limit: stated[limitRole]}
	s.input = cmp.Or(max(stated[totalRole]-s.output, 0), stated[inputRole])
	switch {
	case s.input > 0 && s.input+s.output < s.limit:
		return sizes{}
	case s.input == 0 && !inTokens && !isRound(s.limit):
		s.limit = 0 // MiniMax ends its message with an error code
	}
	return s
}

func roleOf(before, after string) role {
	if labelsBefore[0].words.MatchString(before) {
		return noRole
	}
	for _, l := range labelsAfter {
		if l.words.MatchString(after) {
			return l.role
		}
	}
	for _, l := range labelsBefore {
		if l.words.MatchString(before) {
			return l.role
		}
	}
	return noRole
}

// isRound reports whether a number looks like a window, which some servers state as one more or less.
func isRound(n int) bool { return n > 1000 && (n%100 == 0 || (n+1)%32 <= 2) }

// parseCount returns 0 for what is no count of tokens.
func parseCount(number string) int {
	n, err := strconv.ParseInt(strings.ReplaceAll(number, ",", ""), 10, 32)
	if err != nil {
		return 0
	}
	return CountOrZero(int(n))
}
