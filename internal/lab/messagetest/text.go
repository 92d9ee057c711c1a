package messagetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

var (
	words = strings.Fields(`the a of to and in is that it for on with as this but not we then when after before each every
		file test build error change value request server client order invoice report query index cache queue worker
		reads writes fails passes returns needs keeps moves checks finds holds starts stops slow empty missing new old`)
	nouns   = strings.Fields("order invoice ledger parcel route tariff depot driver refund basket voucher shelf")
	verbs   = strings.Fields("load save parse merge split check render notify")
	phrases = strings.Fields("订单 已经 发出 但是 仓库 没有 记录 请 检查 配置 文件 然后 重新 运行 测试 設定を 確認して ください 배송이 늦어요 🙂")
)

func pick(r *rand.Rand, list []string) string { return list[r.IntN(len(list))] }

// Name returns a path or a symbol. There are some thousands, so they recur.
func Name(r *rand.Rand) string {
	noun, verb, n := pick(r, nouns), pick(r, verbs), r.IntN(12)
	if r.IntN(2) == 0 {
		return fmt.Sprintf("src/%s/%s_%d.go", noun, verb, n)
	}
	return fmt.Sprintf("%s%s%sV%d", verb, strings.ToUpper(noun[:1]), noun[1:], n)
}

// Prose returns sentences of about that many tokens, with a name now and then.
func Prose(r *rand.Rand, tokens int) string {
	const nameTokens = 5
	var b strings.Builder
	b.WriteString("Now")
	for tokens -= 2; tokens > 0; tokens-- {
		switch r.IntN(60) {
		case 0:
			b.WriteString(" " + Name(r))
			tokens -= nameTokens - 1
		case 1, 2, 3:
			b.WriteString(". Then")
			tokens--
		case 4:
			b.WriteString(".\nAlso")
			tokens--
		default:
			b.WriteByte(' ')
			b.WriteString(pick(r, words))
		}
	}
	return b.String() + "."
}

// CJK returns text of about that many tokens that has no spaces and no ASCII.
func CJK(r *rand.Rand, tokens int) string {
	var b strings.Builder
	for range tokens * 2 / 3 { // a phrase is some one and a half
		if b.WriteString(pick(r, phrases)); r.IntN(6) == 0 {
			b.WriteString("，")
		}
	}
	return b.String() + "好。"
}
