package inspect

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"io/fs"
	"strings"
	"sync"
)

//go:embed web/*.html web/*.css web/*.js
var web embed.FS

// A page is the files of the web folder as one document, split where a file's records go.
type page struct {
	beforeRecords, afterRecords string
	// policy lets nothing run or load but what is in the page, and lets no text become markup.
	policy string
}

// The scripts share one scope, and only declare. The last of them starts the page, once a file's records are there.
// They come before the records, so that they can tell of a file that was cut short.
const start = `"use strict"; addEventListener("DOMContentLoaded", main);`

var thePage = sync.OnceValue(func() page {
	styles, styleHashes := inline("style", contents("web/*.css"))
	scripts, scriptHashes := inline("script", append(contents("web/*.js"), start))
	p := page{policy: "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; " +
		"style-src" + styleHashes + "; script-src" + scriptHashes}
	text := strings.NewReplacer("<!--styles-->", styles, "<!--scripts-->", scripts).Replace(contents("web/index.html")[0])
	p.beforeRecords, p.afterRecords, _ = strings.Cut(text, "<!--records-->")
	return p
})

// opening returns the start of the page, which states its policy with those further rules.
func (p page) opening(rules string) string {
	return strings.Replace(p.beforeRecords, "<!--policy-->", `<meta http-equiv="Content-Security-Policy" content="`+p.policy+rules+`">`, 1)
}

// contents reads embedded files, which cannot fail.
func contents(pattern string) (texts []string) {
	names, _ := fs.Glob(web, pattern)
	for _, name := range names {
		text, _ := web.ReadFile(name)
		// A browser hashes a script after it has changed its line endings.
		texts = append(texts, strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
	return texts
}

func inline(tag string, texts []string) (elements, hashes string) {
	for _, text := range texts {
		sum := sha256.Sum256([]byte(text))
		elements += "<" + tag + ">" + text + "</" + tag + ">\n"
		hashes += " 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return elements, hashes
}
