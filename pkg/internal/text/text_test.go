package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestLine(t *testing.T) {
	for input, want := range map[string]string{
		"plain":                "plain",
		" two\r\n lines\t":     "two lines",
		"\x1b[31mred":          "[31mred",
		"a\u202eb":             "a b",
		"bad\xff":              "bad\uFFFD",
		"exactly 12 b":         "exactly 12 b",
		"thirteen byte":        "thirteen …",
		strings.Repeat("é", 9): "éééé…",
	} {
		assert.Equal(t, want, Line(input, 12), "%q", input)
	}
}

func FuzzLine(f *testing.F) {
	f.Add("a\x00é\n", uint8(4))
	f.Fuzz(func(t *testing.T, input string, limit uint8) {
		line := Line(input, int(limit))
		assert.LessOrEqual(t, len(line), int(limit))
		assert.True(t, utf8.ValidString(line))
		assert.False(t, strings.ContainsFunc(line, unicode.IsControl))
		assert.Equal(t, line, Line(line, int(limit)))
	})
}
