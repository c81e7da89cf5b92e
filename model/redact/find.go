package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// A Secret is a value, with the flag or variable that it was given to.
// Plans refer to a secret by that name, so it is part of a job's key and must not change between versions.
type Secret struct{ Name, Value string }

// A finding is a secret with its place in a text.
type finding struct {
	Secret
	at int
}

// valueForm matches a value in double quotes, in single quotes, or bare. It does not match text that the shell would expand,
// such as $KEY, since that does not contain the secret itself. \x60 is a backquote.
const valueForm = `(?:"([^"$\x60]+)"|'([^']+)'|([^\s"'$\x60;&|<>()\\-][^\s"'$\x60;&|<>()\\]*))`

var (
	// The text from the end of a name to the end of its value: NAME=value, "name": value, and --flag value.
	afterEquals = lazy.Regexp(`^=(?:\[['"]([^'"]+)['"]|` + valueForm + `)`)
	afterColon  = lazy.Regexp(`^\\?["']?:[ \t]*\[?(?:\\")?` + valueForm)
	afterFlag   = lazy.Regexp(`^(?:(?:[ \t]|\\\n)+|["'], *)` + valueForm)
	// shellVariable stands in a value's place: $KEY or "${KEY}".
	shellVariable = lazy.Regexp(`^[ \t]+"?\$\{?\w+\}?"?`)

	// fieldName is the part of a header's or field's name that names its secret: Api-Key in X-Api-Key.
	fieldName = lazy.Regexp(`(?i)(api[_-]?key|secret|password)$`)
	// vLLM takes several keys after this flag.
	listFlag = lazy.Regexp(`(?i)api[_-]?keys?$`)
	// These match arguments that end such a list: a path, file name or comment, and a short word.
	fileName = lazy.Regexp(`/|\.\w{2,11}$|^#`)
	oneWord  = lazy.Regexp(`^[A-Za-z]{1,10}$`)
)

// unnamedForms match secrets that follow no variable or flag name, such as a password in a URL.
var unnamedForms = []struct {
	name     string // the name to give the secret; empty: the matched text before the value
	keywords string // the pattern is slow, so it is tried only on text that has one of these words
	form     lazy.Pattern
}{
	{"", "bearer", lazy.Regexp(`(?i)\bBearer[ \t]+` + valueForm)},
	{"authorization", "authorization", lazy.Regexp(`(?i)authorization\\?["']?[:=][ \t]*\\?["']?(?:basic|token|api-?key)[ \t]+([\w+/=.~-]+)`)},
	{"password", "@", lazy.Regexp(`://[^/\s:@]*:([^/\s@$]+)@`)},
	{"token", "@", lazy.Regexp(`https?://(?:([\w.%~-]{8,})@|([\w.%~-]{20,}):[^/\s@]*@)`)},
	{"password", "curl", lazy.Regexp(`\bcurl\b(?:[^\n|;&]|\\\n)*?\s(?:-u *|--user[ =])["']?[^\s:"']+:([^\s"'$]+)`)},
	{"password", "login", lazy.Regexp(`\b(?:docker|podman) login\b[^\n|;&]*?\s-p +` + valueForm)},
	// Tokens of well-known services, such as Hugging Face and GitHub, are known by their prefix. Every JWT starts with eyJ.
	{"token", "hf_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- sk- nvapi- xox eyj", lazy.Regexp(`(?:^|[^\w-])(` + serviceTokenPattern + `)`)},
}

// SecretsIn returns the secrets that are written literally in a command, or any other text, in their order.
func SecretsIn(text string) (secrets []Secret) {
	found := append(findNamed(text), findUnnamed(text)...)
	slices.SortStableFunc(found, func(a, b finding) int { return cmp.Compare(a.at, b.at) })
	end := 0
	for _, f := range found {
		if f.at >= end { // otherwise f overlaps the previous secret
			secrets = append(secrets, f.Secret)
			end = f.at + len(f.Value)
		}
	}
	return secrets
}

func findNamed(text string) (found []finding) {
	end := 0
	for name := range strings.FieldsFuncSeq(text, endsName) {
		end += strings.Index(text[end:], name) + len(name)
		if !MayBeSecret(name) {
			continue
		}
		found = append(found, findAfterName(name, text, end)...)
	}
	return found
}

// findAfterName finds the secrets that are given to a name that ends at an offset.
func findAfterName(name, text string, offset int) []finding {
	if value, at, _ := valueAfter(afterEquals(), text, offset); IsSecret(name, value) {
		return []finding{{Secret{model.Slug(name), value}, at}}
	}
	value, at, _ := valueAfter(afterColon(), text, offset)
	value = strings.TrimRight(value, ",}]")
	if isSecretField(name, value) {
		return []finding{{Secret{model.Slug(cmp.Or(fieldName().FindString(name), name)), value}, at}}
	}
	if strings.HasPrefix(name, "-") {
		return findAfterFlag(name, text, offset)
	}
	return nil
}

func endsName(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-", r)
}

func containsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// isSecretField is stricter than IsSecret, since "NAME: VALUE" is also common in prose and ordinary data.
func isSecretField(name, value string) bool {
	switch {
	case strings.HasSuffix(strings.ToLower(name), "authorization") && strings.Contains(value, " "):
		return false // a scheme comes first; see unnamedForms
	case hintOf(name) == sureHint: // an unmistakable name, such as api_key or password
		return IsSecret(name, value)
	}
	// Under a doubtful name the value must look random, and not like words_joined_together.
	return IsSecret(name, value) && looksGenerated(value) && !joinedWords().MatchString(value)
}

// findAfterFlag finds the secret value of a flag that ends at an offset, and further values if the flag takes a list.
func findAfterFlag(flag, text string, offset int) (found []finding) {
	for first := true; first || listFlag().MatchString(flag); first = false {
		if skipped := shellVariable().FindString(text[offset:]); skipped != "" {
			offset += len(skipped)
			continue
		}
		value, at, end := valueAfter(afterFlag(), text, offset)
		// After the first key may come the model, or a subcommand.
		isArgument := !first && (fileName().MatchString(value) || oneWord().MatchString(value))
		if isArgument || !IsSecret(flag, value) {
			break
		}
		found = append(found, finding{Secret{model.Slug(flag), value}, at})
		offset = end
	}
	return found
}

func findUnnamed(text string) (found []finding) {
	lower := strings.ToLower(text)
	for _, unnamed := range unnamedForms {
		if !containsAny(lower, strings.Fields(unnamed.keywords)) {
			continue
		}
		for _, match := range unnamed.form().FindAllStringSubmatchIndex(text, -1) {
			if value, at := firstGroup(text, match); !neverSecret().MatchString(value) {
				found = append(found, finding{Secret{cmp.Or(unnamed.name, model.Slug(text[match[0]:at])), value}, at})
			}
		}
	}
	return found
}

// maxValue bounds the search for a closing quote, so that a text with many names is still read in linear time.
const maxValue = 16 << 10

// valueAfter matches a pattern at an offset. It returns the captured value, where the value starts, and where the match ends.
func valueAfter(form *regexp.Regexp, text string, offset int) (value string, at, end int) {
	rest := text[offset:min(offset+maxValue, len(text))]
	match := form.FindStringSubmatchIndex(rest)
	if match == nil {
		return "", offset, offset
	}
	value, at = firstGroup(rest, match)
	return value, offset + at, offset + match[1]
}

// firstGroup returns the first group that took part in a match.
func firstGroup(text string, match []int) (value string, at int) {
	for i := 2; i < len(match); i += 2 {
		if match[i] >= 0 {
			return text[match[i]:match[i+1]], match[i]
		}
	}
	return "", match[1]
}
