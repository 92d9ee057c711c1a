package rank

import "strings"

const (
	rulePrefix   = "behavior-v1:"
	maxClauses   = 4
	maxNameBytes = 32

	// tieBreakWeight keeps BM25's part of a score under any difference in clauses.
	tieBreakWeight = 0.001

	fallbackRequest   = "unsupported_rule_request"
	fallbackCandidate = "unsupported_rule_candidate"
)

// A rule is one to four clauses.
type rule struct {
	clauses [maxClauses]clause
	count   int
}

// A clause is an if-then-else whose condition is not negated.
type clause struct {
	left, operator, right string
	then, otherwise       action
}

type action struct {
	negated      bool
	verb, object string
}

// scoreRules turns the BM25 scores in r.order into rule scores, or leaves them
// all and says which text is not a rule.
func (r *ranker) scoreRules() (fallbackReason string) {
	var want, got rule
	if !want.parse(r.query.raw) {
		return fallbackRequest
	}
	shares := make([]float64, 0, maxCandidates)
	for _, text := range r.texts {
		if !got.parse(text.raw) {
			return fallbackCandidate
		}
		equal := 0
		for i := range min(want.count, got.count) {
			if want.clauses[i] == got.clauses[i] {
				equal++
			}
		}
		shares = append(shares, float64(equal)/float64(max(want.count, got.count)))
	}
	for i, share := range shares {
		s := r.order[i].Score
		r.order[i].Score = share + tieBreakWeight*s/(1+s)
	}
	return ""
}

// parse reads text into r, and reports whether it is a rule.
func (r *rule) parse(text string) bool {
	body, ok := strings.CutPrefix(text, rulePrefix)
	if !ok {
		return false
	}
	p := ruleParser{rest: body}
	p.advance()
	for r.count = 1; r.count <= maxClauses && p.clause(&r.clauses[r.count-1]); r.count++ {
		if !p.accept(";") {
			return p.token == ""
		}
	}
	return false
}

// A ruleParser looks one token ahead. The token is empty at the end.
type ruleParser struct{ token, rest string }

func (p *ruleParser) clause(c *clause) bool {
	*c = clause{}
	if !p.accept("if") {
		return false
	}
	negated := p.accept("not")
	if !p.name(&c.left) {
		return false
	}
	switch p.token {
	case "<", "<=", ">", ">=", "==", "!=":
		if c.operator = p.advance(); !p.name(&c.right) {
			return false
		}
	}
	ok := p.accept("then") && p.action(&c.then) && p.accept("else") && p.action(&c.otherwise)
	if negated {
		c.then, c.otherwise = c.otherwise, c.then
	}
	return ok
}

func (p *ruleParser) action(a *action) bool {
	a.negated = p.accept("not")
	if !isVerb(p.token) {
		return false
	}
	a.verb = p.advance()
	p.name(&a.object)
	return true
}

func (p *ruleParser) name(name *string) bool {
	switch p.token {
	case "", "if", "not", "then", "else":
		return false
	}
	first := p.token[0]
	if len(p.token) > maxNameBytes || isVerb(p.token) || first != '_' && (first < 'a' || first > 'z') {
		return false
	}
	*name = p.advance()
	return true
}

func (p *ruleParser) accept(token string) bool {
	if p.token != token {
		return false
	}
	p.advance()
	return true
}

// advance returns the current token and finds the next: a run of name
// characters, a comparison, or any other single byte.
func (p *ruleParser) advance() string {
	s := p.rest
	for s != "" && (s[0] == ' ' || '\t' <= s[0] && s[0] <= '\r') {
		s = s[1:]
	}
	n := 0
	for n < len(s) && (isPlain[s[n]] || s[n] == '_') {
		n++
	}
	if n == 0 && s != "" {
		if n = 1; len(s) > 1 && s[1] == '=' {
			n = 2
		}
	}
	current := p.token
	p.token, p.rest = s[:n], s[n:]
	return current
}

func isVerb(token string) bool {
	switch token {
	case "keep", "remove", "accept", "reject", "preserve", "reverse":
		return true
	}
	return false
}
