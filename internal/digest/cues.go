package digest

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A cue is what a word suggests about its sentence. Cues only break ties in
// the user's favour: a short, novel statement ranks high in any language.
type cue uint8

const (
	binding  cue = 1 << iota // "never", "must": a standing rule
	guiding                  // "prefer", "only": perhaps one
	passing                  // "ok", "continue": of the moment
	trouble                  // "error", "failed"
	negating                 // "no", "0": what follows did not happen
	opening                  // the first word of a cue of two
)

// Cues in scripts with spaces. A plus joins two words.
var cueWords = map[cue]string{
	binding: `never always must mustn't don't dont do+not should+not shouldn't may+not avoid remember rule rules forbidden
		prohibited not+allowed from+now going+forward make+sure be+sure under+no at+all+times important constraint policy whenever
		nie niemals immer stets muss müssen musst darf darfst dürfen regel verboten vermeide
		jamais toujours doit dois doivent interdit règle évite évitez
		nunca jamás siempre sempre debe debes deben deve devem devi regla regra regola prohibido proibido vietato evita evite
		nooit altijd moet aldrig alltid nigdy zawsze asla daima jangan selalu harus luôn đừng
		никогда всегда нельзя должен должна должны обязательно запрещено правило ніколи завжди
		ποτέ πάντα أبدا دائما يجب ممنوع תמיד לעולם אסור हमेशा कभी मत`,
	guiding: `should only keep use prefer no not every all any each without instead before after unless except stay stays leave
		stop want need needs require required requires my our we i'm
		nicht kein keine nur alle pas ne aucun seulement uniquement solo sólo não non niet geen не только لا אל नहीं`,
	passing: `ok okay k yes yeah yep yup sure thanks thank thx great good nice cool fine perfect alright hmm hm hi hello
		continue proceed next go+on go+ahead carry+on keep+going sounds looks lgtm done again now right got+it
		ja danke weiter gut oui merci sí vale gracias sigue continúa obrigado grazie да хорошо спасибо дальше продолжай`,
	trouble: `error errors fail fails failed failure failures fatal panic exception traceback denied refused cannot unable
		not+found no+such timed+out segmentation aborted rejected erreur fehler ошибка`,
	negating: `no without zero`,
}

// Cues in scripts without spaces, which are looked for anywhere in a sentence.
var cuePhrases = [...]struct {
	cue     cue
	phrases []string
}{
	{binding, strings.Fields(`不要 不得 不准 不许 不能 禁 勿 必 永远 永遠 始终 总是 一律 千万 绝不 记住 规则 規則 以后 一定要
		絶対 常に ないで ないこと 決して ルール 절대 항상 반드시 금지 마세요 ห้าม ต้อง เสมอ`)},
	{guiding, strings.Fields(`只 请 所有 使用 别 ください こと。 だけ すべて 세요`)},
	{passing, strings.Fields(`好的 继续 繼續 谢谢 嗯 はい 続け ありがとう 了解 계속 감사`)},
	{trouble, strings.Fields(`错误 失败 エラー 失敗 오류 실패`)},
}

var cues = indexCues()

func indexCues() map[hash]cue {
	index := map[hash]cue{}
	for c, list := range cueWords {
		for entry := range strings.FieldsSeq(list) {
			h := emptyHash
			for _, r := range entry {
				if r == '+' {
					index[h] |= opening
				}
				h = h.add(r)
			}
			index[h] |= c
		}
	}
	return index
}

// A reading is what one pass over a sentence finds.
type reading struct {
	cues    cue
	words   int // a character of a spaceless script counts as one
	passing int // words of the moment
	symbols int // characters that prose has few of
}

// read scans a sentence, and appends the hash of each of its words to words.
// Digits are no part of a word, so sentences that differ in a number are alike.
func read(s string, words []hash) (reading, []hash) {
	var (
		r        reading
		last     cue
		previous rune
		runsOn   bool
	)
	for i := 0; i < len(s); {
		c, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case c < utf8.RuneSelf && !isLetter(byte(c)):
			if c == '0' && (i == 0 || !isDigit(s[i-1])) {
				last = negating
			} else if c != ' ' {
				last = 0
			}
			if symbolic[c] {
				r.symbols++
			}
		case spaceless(c):
			words, last, runsOn = append(words, emptyHash.add(previous).add(c)), 0, true
			r.words++
		case c < utf8.RuneSelf || alphabetic(c):
			var h hash
			h, size = hashWord(emptyHash, s[i:])
			found := cues[h]
			if last&negating != 0 {
				found &^= trouble
			}
			if last&opening != 0 {
				pair, _ := hashWord(words[len(words)-1].add('+'), s[i:])
				if c := cues[pair]; c != 0 {
					found, h = c, pair
				}
			}
			if found&passing != 0 {
				r.passing++
			}
			r.cues, last, words = r.cues|found, found, append(words, h)
			r.words++
		}
		previous = c
		i += size
	}
	if runsOn {
		r.readPhrases(s)
	}
	return r, words
}

func (r *reading) readPhrases(s string) {
	for _, group := range cuePhrases {
		for _, phrase := range group.phrases {
			if strings.Contains(s, phrase) {
				r.cues |= group.cue
				if group.cue != passing {
					break
				}
				r.passing += utf8.RuneCountInString(phrase)
			}
		}
	}
}

// hashWord adds the word that opens s to h, in lower case, and gives its length.
func hashWord(h hash, s string) (hash, int) {
	i := 0
	for i < len(s) {
		if isLetter(s[i]) {
			h = h.add(rune(s[i] | 0x20))
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case (r == '\'' || r == '’') && i+size < len(s) && isLetter(s[i+size]):
			h = h.add('\'')
		case r < utf8.RuneSelf || spaceless(r) || !alphabetic(r):
			return h, i
		default:
			h = h.add(unicode.ToLower(r))
		}
		i += size
	}
	return h, i
}

var symbolic = func() (set [utf8.RuneSelf]bool) {
	for _, c := range "{}[]()<>=|\\;:$#*+\t0123456789" {
		set[c] = true
	}
	return set
}()
