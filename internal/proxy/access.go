package proxy

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// TokenHeader carries an access token.
	TokenHeader = "Pleat-Token"
	// tokenPrefix opens a base URL's path that carries one instead.
	tokenPrefix = "/t/"
	// metricsReader stands in a tenant's place for a token that reads the
	// metrics, which are about all tenants, and nothing else.
	metricsReader = "@metrics"
	// maxTokensBytes bounds a file of tokens, at over ten thousand of them.
	maxTokensBytes = 1 << 20
	// minTokenBytes makes a random token too long to guess.
	minTokenBytes  = 16
	maxTenantRunes = 64
)

var (
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
	// A token has to survive in a URL.
	tokenPattern = regexp.MustCompile(`^[A-Za-z0-9_.~=+-]+$`)
	// The length is checked apart: as a repeat it would cost every command megabytes to start.
	tenantPattern = regexp.MustCompile(`^[\pL\pN][\pL\pN_.@-]*$`)
)

func isTenant(name string) bool {
	return utf8.RuneCountInString(name) <= maxTenantRunes && tenantPattern.MatchString(name)
}

// Tokens are pleat's own access tokens, each of which names a tenant.
type Tokens []grant

type grant struct {
	sum    [sha256.Size]byte
	tenant string
}

// ReadTokens reads lines of a tenant and a token. Its errors quote neither,
// since a line's two halves may have been swapped.
func ReadTokens(r io.Reader) (Tokens, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxTokensBytes+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxTokensBytes {
		return nil, fmt.Errorf("it is over the limit of %d bytes", maxTokensBytes)
	}
	var tokens Tokens
	lines := map[string]int{}
	for i, line := range lineEnd.Split(string(text), -1) {
		line, _, _ = strings.Cut(line, "#")
		switch fields := strings.Fields(line); {
		case len(fields) == 0:
		case len(fields) != 2:
			return nil, fmt.Errorf("line %d: want a tenant, a space and a token", i+1)
		case fields[0] != metricsReader && !isTenant(fields[0]):
			return nil, fmt.Errorf("line %d: a tenant is up to %d letters, digits and _.@-, and starts with a letter or a digit", i+1, maxTenantRunes)
		case len(fields[1]) < minTokenBytes || !tokenPattern.MatchString(fields[1]):
			return nil, fmt.Errorf("line %d: the token comes second, and is at least %d letters, digits and _.~=+-: make one with `openssl rand -hex 24`", i+1, minTokenBytes)
		case lines[fields[1]] > 0:
			return nil, fmt.Errorf("line %d repeats the token of line %d: give each line its own", i+1, lines[fields[1]])
		default:
			lines[fields[1]] = i + 1
			tokens = append(tokens, grant{sha256.Sum256([]byte(fields[1])), fields[0]})
		}
	}
	if len(tokens) == 0 {
		return nil, errors.New("it holds no token: add a line with a tenant, a space and a token")
	}
	return tokens, nil
}

// tenantOf takes the same time whichever token is given, and however near it is to a real one.
func (t Tokens) tenantOf(token string) (tenant string, ok bool) {
	sum, found := sha256.Sum256([]byte(token)), -1
	for i := range t {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(sum[:], t[i].sum[:]), i, found)
	}
	if found < 0 {
		return "", false
	}
	return t[found].tenant, true
}

// takeToken returns the token of a request, and a copy of the request with no trace of it.
func takeToken(r *http.Request) (string, *http.Request) {
	token := r.Header.Get(TokenHeader)
	r = r.Clone(r.Context())
	r.Header.Del(TokenHeader)
	if inPath, ok := takeSegment(r, tokenPrefix); ok {
		token = inPath
		// Browsers and ingresses repeat the URL in headers of their own.
		for name, values := range r.Header {
			if len(token) >= minTokenBytes && strings.Contains(strings.Join(values, ","), tokenPrefix+token) {
				delete(r.Header, name)
			}
		}
	}
	return token, r
}
