package record

import "strings"

// BriefIn returns the brief with which an Outro begins, or "" if it has none.
func BriefIn(outro string) string {
	brief, _, found := strings.Cut(outro, briefClose)
	if !found || !strings.HasPrefix(brief, briefOpen) {
		return ""
	}
	return brief + briefClose
}
