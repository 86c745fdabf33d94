// Package text makes untrusted text safe to store and show.
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// Line returns s as one line of valid UTF-8 of at most maxBytes, without
// control or formatting characters. An ellipsis marks a cut.
func Line(s string, maxBytes int) string {
	line := strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, "\uFFFD"), isBlank), " ")
	if len(line) <= maxBytes {
		return line
	}
	end := maxBytes - len(ellipsis)
	if end < 0 {
		return ""
	}
	for !utf8.RuneStart(line[end]) {
		end--
	}
	return line[:end] + ellipsis
}

func isBlank(r rune) bool {
	return unicode.IsSpace(r) || !unicode.IsGraphic(r)
}
