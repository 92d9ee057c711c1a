package token

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"
)

func reference(tb testing.TB, text string) int {
	tb.Helper()
	n, err := o200k().Count(text)
	if err != nil {
		tb.Fatal(err)
	}
	return n
}

// fragments has some of every class, and all that the pattern singles out.
var fragments = []string{
	"a", "the", "ing", "Z", "HTTP", "ǅ", "ʰ", "é", "É", "ſ", "K", "日本", "ก", "\u0301", "ा", "0", "42", "٣", "½", "Ⅷ",
	"'", "'s", "'l", "l", "L", "'R", "e", "E", "'v", "'T", "/", "//", ".", "(", "=", "_", "，", "🙂", "\x00", "\x1c", "\x7f", "\xff", "\xe6\x97",
	" ", " ", "  ", "\t", "\v", "\f", "\u0085", "\u00a0", "\u2028", "\u3000", "\u200b", "\ufeff", "\n", "\n", "\r", "\r\n",
}

func TestCountEqualsTheTokenizer(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 60_000 {
		var text strings.Builder
		for range r.IntN(10) {
			text.WriteString(fragments[r.IntN(len(fragments))])
		}
		if got, want := Count(text.String()), reference(t, text.String()); got != want {
			t.Fatalf("Count(%q) = %d, want %d", text.String(), got, want)
		}
	}
}

func FuzzCount(f *testing.F) {
	f.Add("We'lL see:\n\t 12345 日本/é")
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := Count(text), reference(t, text); got != want && len(text) <= maxRunBytes {
			t.Fatalf("Count(%q) = %d, want %d", text, got, want)
		}
	})
}

func TestLongRunsAreRoundedUp(t *testing.T) {
	for _, unit := range []string{"a", " ", "=", "\n", "7", "語"} {
		text := strings.Repeat(unit, (2*maxRunBytes+100)/len(unit))
		if got, want := Count(text), reference(t, text); got < want || got > want+6 {
			t.Errorf("a run of %q counts %d, want %d or just above", unit, got, want)
		}
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

var samples = []struct {
	name, text string
	estimate   int
}{
	{"English", "The ferry leaves at dawn, and nobody who has crossed in winter forgets the cold. Bring a coat, some bread, and patience.\n", 27},
	{"code", "func (s *Server) handleLogin(w http.ResponseWriter, r *http.Request) {\n\tif err := r.ParseForm(); err != nil {\n\t\treturn\n\t}\n}\n", 39},
	{"JSON", `{"order_id":"A-10293","items":[{"sku":"kettle","price":24.5,"count":2}],"paid":true,"created":"2024-03-09T10:15:00Z"}`, 46},
	{"Chinese", "请先把数据库迁移脚本改好，然后运行全部测试。如果失败，不要删除任何文件，告诉我原因。", 34},
	{"Japanese", "設定ファイルを読み込んでから、サーバーを再起動してください。失敗した場合はログを確認します。", 38},
	{"Russian", "Сначала исправь скрипт миграции, затем запусти все тесты и расскажи, что получилось.", 26},
	{"base64", base64.StdEncoding.EncodeToString(noise(600)), 484},
	{"hex", hex.EncodeToString(noise(300)), 379},
}

func TestEstimate(t *testing.T) {
	for _, s := range samples {
		got, exact := Estimate(s.text), Count(s.text)
		if got != s.estimate || EstimateBytes([]byte(s.text)) != got {
			t.Errorf("%s: the estimate is %d, but stored chunks rely on %d (exact %d)", s.name, got, s.estimate, exact)
		}
		if got*4 < exact*3 || got*3 > exact*4 {
			t.Errorf("%s: the estimate %d is far from the count %d", s.name, got, exact)
		}
	}
	if Estimate("") != 0 || Estimate(" ") != 1 {
		t.Error("only empty text is free")
	}
}

func BenchmarkCount(b *testing.B) {
	const size = 1 << 20
	texts := [][2]string{
		{"prose", strings.Repeat(samples[0].text, size/len(samples[0].text))},
		{"code", strings.Repeat(samples[1].text, size/len(samples[1].text))},
		{"base64", base64.StdEncoding.EncodeToString(noise(size))},
		{"letter", strings.Repeat("a", size)},
		{"spaces", strings.Repeat(" ", size)},
	}
	for _, text := range texts {
		run := func(name string, count func(string) int) {
			b.Run(text[0]+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(text[1])))
				for b.Loop() {
					count(text[1])
				}
			})
		}
		run("tokenizer", func(text string) int { return reference(b, text) })
		run("Count", Count)
		run("Estimate", Estimate)
	}
}
