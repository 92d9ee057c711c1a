package catalog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/store/storetest"
)

var root store.History

func user(text string) string { return fmt.Sprintf(`{"role":"user","content":%q}`, text) }

func open(f *storetest.Fixture) *Catalog {
	c, err := Open(f.Context(), f.Store)
	f.OK(err)
	return c
}

// cutAt gives a history a view with a cut that was made at another.
func cutAt(f *storetest.Fixture, made, used store.History) string {
	step := storetest.Step(used)
	step.Cut = made.ID.Chain(storetest.ID("cut"))
	f.Commit(&store.Batch{Cuts: []store.Cut{{ID: step.Cut, History: made.ID}}, Steps: []store.Step{step}})
	return step.Cut.String()
}

func TestFind(t *testing.T) {
	f := &storetest.Fixture{TB: t, Store: memory.New()}
	fork := f.Say(root, 0, "a")
	middle := f.Say(fork, 1, "b")
	left, right := f.Say(middle, 2, "c"), f.Say(fork, 3, "d")
	f.Commit(&store.Batch{Move: storetest.Name("right", right)})
	early, late := cutAt(f, fork, right), cutAt(f, middle, left)

	c := open(f)
	for _, test := range []struct {
		asked          string
		found, exactly store.History
		err            string
	}{
		{asked: "right", found: right, exactly: right},
		{asked: right.ID.String(), found: right, exactly: right},
		{asked: middle.ID.String(), found: left, exactly: middle},
		{asked: late, found: left, exactly: left},
		{asked: fork.ID.String(), exactly: fork, err: `2 conversations; say which: "right" ` + left.ID.String()},
		{asked: early, err: "2 conversations"},
		{asked: storetest.ID("a").String(), err: "no conversation has"},
		{asked: "", err: "no conversation is named"},
	} {
		found, err := c.Find(t.Context(), test.asked)
		if (err == nil) != (test.err == "") || err != nil && !strings.Contains(err.Error(), test.err) {
			t.Errorf("%q: got error %v, want %q", test.asked, err, test.err)
		}
		f.Equal(found.History, test.found.ID)
		found, _ = c.FindExactly(t.Context(), test.asked)
		f.Equal(found.History, test.exactly.ID)
	}
}

func TestIdleTakesIdleBases(t *testing.T) {
	f := &storetest.Fixture{TB: t, Store: memory.New()}
	f.Say(f.Say(root, 2, "rewound to"), 1, "left behind")
	active := f.Say(root, 4, "active")
	_, err := open(f).ForgetIdle(t.Context(), storetest.Time(3))
	f.OK(err)
	f.Equal(f.Conversations(), []store.Conversation{active.Conversation()})
}

func TestForgetTellsWhatIsLeft(t *testing.T) {
	f := &storetest.Fixture{TB: t, Store: memory.New()}
	gone, most, least := f.Say(root, 0, "a", "b", "c", "d"), f.Say(root, 1, "a", "b"), f.Say(root, 2, "c")
	needed := f.Say(root, 3, "e")
	cutAt(f, needed, least)
	forgotten, left, err := open(f).Forget(t.Context(), []store.Conversation{gone.Conversation(), needed.Conversation()})
	f.OK(err)
	f.Equal(forgotten, store.Forgotten{Conversations: 1, Messages: 1})
	f.Equal(left, Remainder{Messages: 3, Holder: most.Conversation(), Spared: []store.Conversation{needed.Conversation()}})
}

func TestOpening(t *testing.T) {
	f := &storetest.Fixture{TB: t, Store: memory.New()}
	for want, messages := range map[string][]string{
		"Fix it.":                     {user("<environment>…</environment>"), user("  Fix\tit.\n")},
		"Fix the tax.":                {user("# AGENTS.md instructions for /shop"), user("Fix the tax.")},
		"Fix the cart.":               {user("<system-reminder>Be brief.</system-reminder>\nFix the cart.")},
		"<b>Only tags</b>":            {user(""), user("<b>Only tags</b>")},
		"a b":                         {user("a\u202eb")},
		strings.Repeat("折", 60):       {user(strings.Repeat("折", 60))},
		strings.Repeat("折", 59) + "…": {user(strings.Repeat("折", 61))},
	} {
		h := f.Say(root, 0, messages...)
		got, err := open(f).Opening(t.Context(), h.Conversation())
		f.OK(err)
		f.Equal(got, want)
	}
}
