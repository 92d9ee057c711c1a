package record

import (
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/ident"
)

func TestTheRecordTellsTheTruthAboutTheTools(t *testing.T) {
	cut := ident.Sum("cut")
	large, many := result(strings.Repeat("a line\n", 900)), result(strings.Split(strings.Repeat(strings.Repeat("word ", 200)+"|", 20), "|")...)
	for recall, want := range map[Recall]struct{ outro, clip string }{
		RecallUnknown: {"If you have these tools, pleat_search with the handle", "whole in"},
		RecallNone:    {"cannot open", "cannot open"},
		RecallOffered: {"needs only a query", "pleat_expand opens"},
		RecallOwn:     {"kept: pleat_search with the handle", "pleat_expand opens"},
	} {
		for _, c := range []struct{ text, want, handle string }{
			{Outro(cut, "", "", RequestElsewhere, recall), want.outro, cut.String()},
			{string(large.Replace(Clip(large, 200, recall)).Raw), want.clip, large.ID.String()},
			{string(many.Replace(Clip(many, 500, recall)).Raw), want.clip, many.ID.String()},
			{Bare(cut, recall), want.clip, cut.String()},
		} {
			if !strings.Contains(c.text, c.want) || !strings.Contains(c.text, c.handle) || recall == RecallNone && strings.Contains(c.text, "pleat_") {
				t.Errorf("recall %d: want %q and the handle in %s", recall, c.want, c.text)
			}
		}
	}
}
