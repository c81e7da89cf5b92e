package model

import (
	"fmt"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"sweeptui/model/lazy"
)

// Quoting is the shell context in which a value is inserted into a command, which decides how to escape the value.
// The zero value is plain text, outside any shell.
type Quoting string

const (
	Words        Quoting = "words"         // unquoted in a command
	OneWord      Quoting = "word"          // unquoted in an assignment
	SingleQuoted Quoting = "single"        // '...'
	DoubleQuoted Quoting = "double"        // "..."
	Heredoc      Quoting = "heredoc"       // <<END
	RawHeredoc   Quoting = "raw-heredoc"   // <<'END'
	Unquotable   Quoting = "plain-letters" // $((...)), ${...}, `...` and $'...', which have no dependable quoting
)

var (
	plainLetters   = lazy.Regexp(`^[\w./:,=+@%-]*$`)
	escapeDouble   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
	escapeHeredoc  = strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`")
	escapeInSingle = strings.NewReplacer(`'`, `'\''`)
)

// Quote writes v so that the shell takes it as text: a string is one word, a list several, and null none.
func (q Quoting) Quote(v Value) (string, error) {
	words := v.words()
	if q != Words {
		words = []string{strings.Join(words, " ")}
	}
	for i, word := range words {
		if q == "" || q.leavesAlone(word) {
			continue
		}
		if strings.ContainsRune(word, 0) {
			return "", fmt.Errorf("%s holds a null byte, which no command can take", string(v))
		}
		quoted, ok := q.quoteWord(word)
		if !ok {
			return "", NotText(v)
		}
		words[i] = quoted
	}
	return strings.Join(words, " "), nil
}

// leavesAlone reports whether the shell takes a word as text without any quoting.
func (q Quoting) leavesAlone(word string) bool {
	if word == "" || !plainLetters().MatchString(word) {
		return false
	}
	// At the start of a command, the shell could take the word for an assignment or a keyword.
	couldBeSyntax := word[0] != '-' && (strings.Contains(word, "=") || syntax.IsKeyword(word))
	return q != Words || !couldBeSyntax
}

func (q Quoting) quoteWord(word string) (quoted string, ok bool) {
	switch q {
	case Words, OneWord:
		// Not $'...', whose \u escapes mean something else in another locale.
		return "'" + escapeInSingle.Replace(word) + "'", true
	case SingleQuoted:
		return escapeInSingle.Replace(word), true
	case DoubleQuoted:
		return escapeDouble.Replace(word), true
	case Unquotable:
		return word, word == ""
	case Heredoc:
		word = escapeHeredoc.Replace(word)
	}
	// A line break could end the here-document.
	return word, !strings.ContainsFunc(word, unicode.IsControl)
}

// NotText is the error for a value that cannot be escaped in its shell context.
func NotText(v Value) error {
	return fmt.Errorf("%s cannot be kept as text at this place in a command; pass it in a variable under env", string(v))
}

// words flattens v, which is JSON text, into one string for each item of its lists. Null gives none.
func (v Value) words() (words []string) {
	switch {
	case v == "":
		return nil
	case !v.IsList():
		return []string{v.String()}
	}
	for _, item := range v.Items() {
		words = append(words, item.words()...)
	}
	return words
}
