package record

import (
	"regexp"
	"slices"
	"strings"
)

// hidden stands for a credential.
const hidden = "[hidden]"

// separators may stand between a name and its value.
const separators = `=:"'\ >`

const (
	// minKeyBytes is the least that an issued key takes, and minPasswordBytes a chosen password.
	minKeyBytes      = 16
	minPasswordBytes = 4
	// minRandomBytes is the length from which random letters and digits are taken for a key with no other sign.
	minRandomBytes = 32
)

var (
	// keyPrefixes are those that issuers document for their keys.
	keyPrefixes = strings.Fields(`sk- sk_ rk_live_ rk_test_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxa- xoxb- xoxp- xoxr- xoxs- xapp-
		AKIA ASIA AIza GOCSPX- hf_ npm_ pypi- gsk_ xai- pplx- dop_v1_ dckr_pat_ shpat_ lin_api_ ntn_ sbp_ tskey- AGE-SECRET-KEY- eyJ`)
	// A value is a credential if its name ends in one of passwordNames, or in one of keyNames and it looks issued.
	passwordNames = strings.Fields(`password passwd passphrase _pass _pwd secret secret_key secret_key_base secretkey api_key api-key apikey private_key access_key`)
	keyNames      = strings.Fields(`token key auth authorization credential credentials cookie signature sig salt dsn`)
	schemes       = []string{"Bearer", "Basic", "bearer"}
)

// Some credentials are told by where they stand. Each of these matches what follows a certain word, and captures the credential.
var (
	afterUserFlag = regexp.MustCompile(`^[ =]["']?[^\s:"']+:([^\s"'$\d][^\s"']{3,}|\d+[^\s"'\d][^\s"']*)`)
	afterMySQL    = regexp.MustCompile(`^(?: [^\n|;]*?)? -p["']?([^\s"'$]{4,})`)
	// As in SQL, and in a .netrc.
	afterPassword   = regexp.MustCompile(`^ (?:'([^'\n$%]{4,})'|([A-Za-z]+\d[^\s]{2,}))`)
	afterIdentified = regexp.MustCompile(`^ (?i:by) '([^'\n$%]{4,})'`)
	afterShortName  = regexp.MustCompile(`^=["']?([^\s"';$/\d{][^\s"';]{3,})`)
	afterHeader     = regexp.MustCompile(`^"?: "?[A-Za-z-]{3,12} ([\w.~+/=-]{16,})`)
	afterIssuer     = regexp.MustCompile(`^\.([\w.-]{16,})`)
	afterHookHost   = regexp.MustCompile(`^\.(?:slack\.com/\w+|com/api/webhooks)/([\w/-]{16,})`)
	// As in a Kubernetes manifest.
	afterVariable = regexp.MustCompile(`^"?,?\s+"?value"?: +["']?([^\s"'$]{4,})`)
)

// placeAfter returns the pattern of a credential that may follow a word, or nil.
func placeAfter(word string) *regexp.Regexp {
	switch word {
	case "-u", "--user":
		return afterUserFlag
	case "mysql", "mysqldump", "mariadb":
		return afterMySQL
	case "password", "PASSWORD":
		return afterPassword
	case "IDENTIFIED", "identified":
		return afterIdentified
	case "PASS", "Pwd", "PWD", "pwd":
		return afterShortName
	case "Authorization", "authorization":
		return afterHeader
	case "SG", "ya29":
		return afterIssuer
	case "hooks", "discord":
		return afterHookHost
	}
	if strings.HasSuffix(word, "_PASSWORD") || strings.HasSuffix(word, "_SECRET") || strings.HasSuffix(word, "_TOKEN") || strings.HasSuffix(word, "_KEY") {
		return afterVariable
	}
	return nil
}

// captured returns where the last group of a pattern that matched is. Without one, to is 0.
func captured(pattern *regexp.Regexp, text string) (from, to int) {
	at := pattern.FindStringSubmatchIndex(prefix(text, maxPathBytes))
	for i := 2; i < len(at); i += 2 {
		if at[i] >= 0 {
			from, to = at[i], at[i+1]
		}
	}
	return from, to
}

// Redact hides what looks like a credential: a private key, a key with an
// issuer's prefix, a URL's password, or the value of a name such as "token".
func Redact(text string) string {
	var b strings.Builder
	copied := 0
	for i := 0; i < len(text); {
		start := i
		for i < len(text) && inWord(text[i]) {
			i++
		}
		if i == start {
			i++
			continue
		}
		if from, to := secretAt(text, start, i); to > from {
			b.WriteString(text[copied:from])
			b.WriteString(hidden)
			copied, i = to, to
		}
	}
	if copied == 0 {
		return text
	}
	return b.String() + text[copied:]
}

func inWord(c byte) bool { return byteClass[c]&(lowerByte|upperByte|digitByte|joinByte) != 0 }

// secretAt returns where the credential is that the word from start to end is or announces. Without one, to is 0.
func secretAt(text string, start, end int) (from, to int) {
	word, rest := text[start:end], text[end:]
	if pattern := placeAfter(word); pattern != nil {
		if from, to := captured(pattern, rest); to > 0 {
			return end + from, end + to
		}
	}
	switch {
	case word == "-----BEGIN" && strings.Contains(prefix(rest, 40), "PRIVATE KEY"):
		_, after, _ := strings.Cut(rest, "-----END")
		_, after, _ = strings.Cut(after, "-----")
		return start, len(text) - len(after)
	case len(word) >= minKeyBytes && opensWith(word, keyPrefixes) && looksIssued(word),
		len(word) >= minRandomBytes && looksRandom(word) && (start == 0 || text[start-1] != '/'):
		for end < len(text) && (inWord(text[end]) || strings.IndexByte(".+/=", text[end]) >= 0) {
			end++
		}
		return start, start + len(strings.TrimRight(text[start:end], "."))
	case strings.HasPrefix(rest, "://"):
		authority := value(prefix(rest[len("://"):], maxPathBytes), " \n\"'/")
		colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
		if colon >= 0 && colon < at {
			return end + len("://") + colon + 1, end + len("://") + at
		}
		if at >= minKeyBytes && looksIssued(authority[:at]) {
			return end + len("://"), end + len("://") + at
		}
	case len(rest) <= minPasswordBytes:
	case rest[0] == ' ' && rest[1] != '=' && rest[1] != ':' && word[0] != '-' && !slices.Contains(schemes, word): // prose
	case strings.IndexByte(separators, rest[0]) >= 0:
		if from, to := valueOf(word, rest); to > 0 {
			return end + from, end + to
		}
	}
	return 0, 0
}

// valueOf returns where in rest the value is that follows a name, if it is a credential.
func valueOf(name, rest string) (from, to int) {
	const maxSeparatorBytes, sampleBytes = 8, 128
	from = min(len(rest), maxSeparatorBytes) - len(strings.TrimLeft(rest[:min(len(rest), maxSeparatorBytes)], separators))
	separator := rest[:from]
	scheme := separator == " " && slices.Contains(schemes, name)
	assigned := (strings.ContainsAny(separator, "=:") || separator == ">") && !strings.Contains(separator, "==") && !strings.Contains(separator, "::")
	if !assigned && !scheme && !strings.HasPrefix(name, "--") {
		return 0, 0
	}
	named := func(ending string) bool { return strings.EqualFold(suffix(name, len(ending)), ending) }
	password := slices.ContainsFunc(passwordNames, named)
	if !password && !scheme && !slices.ContainsFunc(keyNames, named) {
		return 0, 0
	}
	stops := " \t\r\n\"'\\,;&"
	quoted := strings.ContainsAny(suffix(separator, 1), `"'`)
	if quoted {
		stops = "\r\n\\" + suffix(separator, 1)
	} else if separator == ">" {
		stops += "<"
	}
	v := value(prefix(rest[from:], sampleBytes), stops)
	// Source code names a credential far more often than it holds one.
	if len(v) < minPasswordBytes || strings.IndexByte("$<{[%*/~", v[0]) >= 0 || !quoted && strings.ContainsAny(v, "()[") {
		return 0, 0
	}
	environment := separator[0] == '=' && name == strings.ToUpper(name)
	literal := quoted || environment || strings.ContainsAny(v, "0123456789!@#-") || separator == "=" && !strings.ContainsAny(v, "._")
	literal = literal || strings.HasPrefix(rest[from+len(v):], "</") || separator == ": " && isBareWord(v, rest[from+len(v):])
	shortToken := environment && named("_token") && len(v) >= minKeyBytes/2 && looksIssued(v)
	if password && literal || shortToken || len(v) >= minKeyBytes && (environment || looksIssued(v) && !strings.Contains(v, " ")) {
		return from, from + len(value(rest[from:], stops))
	}
	return 0, 0
}

// isBareWord tells a password in YAML from a type, a variable or a remark in the same place.
func isBareWord(word, after string) bool {
	return len(word) >= minKeyBytes/2 && !opensWith(after, []string{",", ";"}) && !strings.ContainsAny(word, "._<|") &&
		!hasAny(strings.ToLower(word), "pass", "secret", "key", "str", "required", "optional", "undefined", "incorrect", "authenticat")
}

func value(text, stops string) string {
	if end := strings.IndexAny(text, stops); end >= 0 {
		return text[:end]
	}
	return text
}

// looksIssued tells a key from a name made of words: it has digits, or a long run of capitals.
func looksIssued(s string) bool {
	const capitals = 12
	run := 0
	for i := range len(s) {
		run++
		if !isUpper(s[i]) {
			run = 0
		}
		if isDigit(s[i]) || run == capitals {
			return true
		}
	}
	return looksRandom(s)
}

// looksRandom reports whether s mixes cases and changes between kinds of character more often than words do.
func looksRandom(s string) bool {
	var classes uint8
	changes, digits := 0, 0
	for i := 1; i < len(s); i++ {
		classes |= byteClass[s[i]]
		if byteClass[s[i]] != byteClass[s[i-1]] {
			changes++
		}
		if isDigit(s[i]) {
			digits++
		}
	}
	return classes&upperByte != 0 && classes&lowerByte != 0 && (digits > 1 && 20*changes > 9*len(s) || 3*changes > 2*len(s))
}

// quoteLine returns about n bytes of what a tool or the agent wrote, as one line with no credential.
func quoteLine(s string, n int) string {
	// A credential that straddles the cut must be seen whole.
	return oneLine(Redact(oneLine(s, n+maxPathBytes)), n)
}
