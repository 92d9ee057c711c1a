package record

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A cue is what a word suggests about its sentence. Cues only break ties in
// the user's favour: a short, novel statement ranks high in any language.
type cue uint8

const (
	binding    cue = 1 << iota // "never", "must": a standing rule
	advising                   // "remember": binding from a user, but common in what they paste
	guiding                    // "prefer", "only": perhaps one
	passing                    // "ok", "continue": of the moment
	concluding                 // "because", "fixed": the agent has found or done something
	hedging                    // "might", "wait": it has not yet
	reversing                  // "undo", "wrong": something earlier no longer holds
	opening                    // the first word of a cue of two
)

// cueWords holds the cues of scripts with spaces. A plus joins two words.
var cueWords = map[cue]string{
	binding | advising: `remember make+sure be+sure important avoid rules policy whenever don't+forget don't+be don't+hesitate`,
	binding: `never always must mustn't don't dont do+not should+not shouldn't may+not rule forbidden
		prohibited not+allowed no+longer anymore you+may disregard from+now going+forward under+no constraint
		nie niemals immer stets muss müssen musst darf darfst dürfen regel verboten vermeide
		jamais toujours doit dois doivent interdit règle évite évitez
		nunca jamás siempre sempre debe debes deben deve devem devi regla regra regola prohibido proibido vietato evita evite
		nooit altijd moet aldrig alltid nigdy zawsze asla daima jangan selalu harus luôn đừng
		никогда всегда нельзя должен должна должны обязательно запрещено правило ніколи завжди
		ποτέ πάντα أبدا دائما يجب ممنوع תמיד לעולם אסור हमेशा कभी मत`,
	guiding: `should only keep use prefer no not every all any each without instead before after unless except stay stays leave
		stop want need needs require required requires my our we i'm
		nicht kein keine nur alle pas ne aucun seulement uniquement solo sólo não non niet geen не только لا אל नहीं`,
	concluding: `because cause caused causes reason issue+is problem+is bug confirms confirmed means instead turns+out found works worked working
		pass passes passed passing fail fails failed failing fixed fixes fix+is solution decided chose recommend propose resolved reverted changed added removed
		made deleted renamed created updated implemented verified replaced migrated released published committed completed successfully still total
		doesn't isn't didn't cannot can't does+not is+not did+not weil porque parce потому`,
	reversing: `undo undid undone revert reverted restore restored roll+back rolled+back take+back wrong incorrect mistake mistaken abandon give+up
		scrap broke broken messed+up too+complex didn't+work doesn't+work not+work dead+end rückgängig falsch annule annuler deshaz deshacer отмени`,
	hedging: `might should likely bet maybe perhaps probably possibly wait guess could let+me let's whether`,
	passing: `wow yo lol wtf omg hey ok okay k yes yeah yep yup sure thanks thank thx great good nice cool fine perfect alright hmm hm hi hello
		continue proceed next go+on go+ahead carry+on keep+going sounds looks lgtm done again now right got+it never+mind don't+know don't+think
		don't+understand don't+worry don't+stop no+problem no+worries thank+you keep+at
		ja danke weiter gut oui merci sí vale gracias sigue continúa obrigado grazie да хорошо спасибо дальше продолжай`,
}

// cuePhrases holds those of scripts without, which are looked for anywhere in a sentence.
var cuePhrases = [...]struct {
	cue     cue
	phrases []string
}{
	{binding, strings.Fields(`不要 不得 不准 不许 不能 禁 勿 必须 必須 务必 永远 永遠 始终 总是 一律 千万 绝不 记住 规则 規則 以后 一定要
		必ず 絶対 常に ないで ないこと 決して ルール 절대 항상 반드시 금지 마세요 ห้าม ต้อง เสมอ`)},
	{guiding, strings.Fields(`只 请 所有 使用 别 ください こと。 だけ すべて 세요`)},
	{concluding, strings.Fields(`因为 原因 已经 修复 完成 通过 失败 ため 修正 完了 때문`)},
	{reversing, strings.Fields(`撤销 撤回 回滚 还原 错了 元に戻 取り消 되돌`)},
	{passing, strings.Fields(`好的 继续 繼續 谢谢 嗯 はい 続け ありがとう 了解 계속 감사`)},
}

// A cueTable is an open-addressed table of cues by hash. It is asked about
// every word of the user's, and nearly always answers at the first probe.
type cueTable [1 << 12]struct {
	word hash
	cue  cue
}

// slot returns the place where word is or would be.
func (t *cueTable) slot(word hash) int {
	i := int(word>>8) % len(t)
	for t[i].cue != 0 && t[i].word != word {
		i = (i + 1) % len(t)
	}
	return i
}

func (t *cueTable) get(word hash) cue { return t[t.slot(word)].cue }

func (t *cueTable) add(word hash, c cue) {
	slot := &t[t.slot(word)]
	slot.word, slot.cue = word, slot.cue|c
}

var cues = func() *cueTable {
	table := new(cueTable)
	for c, list := range cueWords {
		for entry := range strings.FieldsSeq(list) {
			h := emptyHash
			for _, r := range entry {
				if r == '+' {
					table.add(h, opening)
				}
				h = h.add(r)
			}
			table.add(h, c)
		}
	}
	return table
}()

// commandWords is how many words into a sentence its verb is expected.
const commandWords = 3

// A reading is what one pass over a sentence finds.
type reading struct {
	cues     cue
	words    int  // a character of a spaceless script counts as one
	passing  int  // words of the moment
	commands bool // a binding word comes early, as in "Please never…"
	prompts  bool // it opens with one, as "Now look at…" does
	symbols  int  // characters that prose has few of
}

// read scans a sentence, and appends the hash of each of its words to words.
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
		case c == ' ':
		case c < utf8.RuneSelf && isDigit(byte(c)):
			h := emptyHash
			for size = 0; i+size < len(s) && isDigit(s[i+size]); size++ {
				h = h.add(rune(s[i+size]))
			}
			words, last = append(words, h), last&^opening
			r.words, r.symbols = r.words+1, r.symbols+size
		case c < utf8.RuneSelf && !isLetter(byte(c)):
			last &^= opening
			if symbolic[c] {
				r.symbols++
			}
		case spaceless(c):
			words, last, runsOn = append(words, emptyHash.add(previous).add(c)), last&^opening, true
			r.words++
		case c < utf8.RuneSelf || alphabetic(c):
			var h hash
			h, size = hashWord(emptyHash, s[i:])
			found := cues.get(h)
			if last&opening != 0 {
				pair, _ := hashWord(words[len(words)-1].add('+'), s[i:])
				if c := cues.get(pair); c != 0 {
					found, last = c, 0 // the pair overrules its first word
					if c&passing != 0 {
						r.passing++
					}
				}
			}
			if r.words <= commandWords && last&(binding|advising) == binding {
				r.commands = true
			}
			if found&passing != 0 {
				r.passing++
				r.prompts = r.prompts || r.words == 0
			}
			r.cues, last, words = r.cues|last, found, append(words, h)
			r.words++
		}
		previous = c
		i += size
	}
	r.cues |= last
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
				r.commands = r.commands || group.cue == binding && opensOrEndsClause(s, phrase)
				if group.cue != passing {
					break
				}
				r.passing += utf8.RuneCountInString(phrase)
			}
		}
	}
}

// opensOrEndsClause reports whether a phrase is where a command has it: near the start of a sentence, or at its end.
func opensOrEndsClause(s, phrase string) bool {
	const reachBytes = 18
	before, after, _ := strings.Cut(s, phrase)
	return len(before) <= reachBytes || len(after) <= reachBytes && !strings.ContainsAny(before, "，,")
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
		if s[i] == ' ' {
			break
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
	for _, c := range "{}[]()<>=|\\;:$#*+\t" {
		set[c] = true
	}
	return set
}()
