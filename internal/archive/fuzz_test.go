package archive

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/messagetest"
)

// seal returns the lines as an archive with the right hash.
func seal(lines []string) string {
	var text strings.Builder
	for line := range strings.Lines(strings.Join(lines, "\n")) {
		if line = strings.TrimSpace(line); line != "" {
			text.WriteString(line + "\n")
		}
	}
	return fmt.Sprintf("%s{\"sha256\":\"%x\"}\n", &text, sha256.Sum256([]byte(text.String())))
}

// FuzzImport edits a line of an archive and seals it again, as another program
// might write one. What can be imported has to export, and to come back the same.
func FuzzImport(f *testing.F) {
	lines := strings.Split(strings.TrimSpace(golden(f, Version)), "\n")
	lines = lines[:len(lines)-1]
	for i, line := range lines {
		f.Add(uint8(i), line, []byte{})
	}
	grafter := messagetest.NewGrafter(lines...)
	f.Fuzz(func(t *testing.T, n uint8, line string, script []byte) {
		edited := append([]string(nil), lines...)
		edited[int(n)%len(lines)] = grafter.Edit(line, script)
		a, err := Open(strings.NewReader(seal(edited)))
		if err != nil {
			return
		}
		first, second := empty(t), empty(t)
		_, err = a.Import(t.Context(), first.Store, tenants)
		if first.OK(a.Close()); err != nil {
			return
		}
		load(second, export(first), tenants...)
		wantSame(second, first)
		for _, c := range first.Conversations() {
			if !c.History.IsZero() {
				_, ids, err := first.Store.Transcript(t.Context(), c.History, 0)
				first.OK(err)
				first.Equal(len(ids), c.Length)
			}
		}
	})
}

// FuzzDamage wants any archive that is accepted to be the one that was written, apart from its layout.
func FuzzDamage(f *testing.F) {
	clean := golden(f, Version)
	f.Add(uint16(0), uint8(0), "\ufeff")
	f.Add(uint16(strings.Index(clean, "\n")), uint8(1), "\r\n")
	f.Fuzz(func(t *testing.T, offset uint16, removed uint8, inserted string) {
		at := int(offset) % len(clean)
		a, err := Open(strings.NewReader(clean[:at] + inserted + clean[min(at+int(removed), len(clean)):]))
		if err != nil {
			return
		}
		got := empty(t)
		_, err = a.Import(t.Context(), got.Store, a.Tenants)
		got.OK(err)
		got.OK(a.Close())
		wantSame(got, sample(t))
	})
}
