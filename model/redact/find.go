package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"sweeptui/model"
)

// A Secret is a value, with the flag or variable that it was given to.
// Plans refer to a secret by that name, so it is part of a job's key and must not change between versions.
type Secret struct{ Name, Value string }

// A finding is a secret with its place in a text.
type finding struct {
	Secret
	at int
}

// A value is in double quotes, in single quotes, or bare. What the shell would expand is not spelled out, and so no match.
const valueForm = `(?:"([^"$\x60]+)"|'([^']+)'|([^\s"'$\x60;&|<>()\\-][^\s"'$\x60;&|<>()\\]*))`

var (
	clues     = strings.Fields("token key secret pass pwd pat cred auth cookie webhook bearer basic @ curl login hf_ gh sk- nvapi- xox eyj")
	namedForm = regexp.MustCompile(`(?i)[\w.-]*(?:token|key|secret|pass|pwd|pat|cred|auth|cookie|webhook)[\w.-]*`)

	// What may follow a name, up to the end of its value.
	afterEquals = regexp.MustCompile(`^=(?:\[['"]([^'"]+)['"]|` + valueForm + `)`)
	afterColon  = regexp.MustCompile(`^\\?["']?:[ \t]*\[?(?:\\")?` + valueForm)
	afterFlag   = regexp.MustCompile(`^(?:(?:[ \t]|\\\n)+|["'], *)` + valueForm)
	variable    = regexp.MustCompile(`^[ \t]+"?\$\{?\w+\}?"?`)

	// The name that a header or field gives its secret: X-Api-Key gives Api-Key.
	fieldName = regexp.MustCompile(`(?i)(api[_-]?key|secret|password)$`)
	// vLLM takes several keys after this flag.
	listFlag = regexp.MustCompile(`(?i)api[_-]?keys?$`)
	fileName = regexp.MustCompile(`/|\.\w{2,11}$|^#`)
	oneWord  = regexp.MustCompile(`^[A-Za-z]{1,10}$`)
)

// unnamedForms are the places where a secret stands without a name of its own.
var unnamedForms = []struct {
	name string // empty: what stands before the value
	form *regexp.Regexp
}{
	{"", regexp.MustCompile(`(?i)\bBearer[ \t]+` + valueForm)},
	{"authorization", regexp.MustCompile(`(?i)authorization\\?["']?[:=][ \t]*\\?["']?(?:basic|token|api-?key)[ \t]+([\w+/=.~-]+)`)},
	{"password", regexp.MustCompile(`://[^/\s:@]*:([^/\s@$]+)@`)},
	{"token", regexp.MustCompile(`https?://(?:([\w.%~-]{8,})@|([\w.%~-]{20,}):[^/\s@]*@)`)},
	{"password", regexp.MustCompile(`\bcurl\b(?:[^\n|;&]|\\\n)*?\s(?:-u *|--user[ =])["']?[^\s:"']+:([^\s"'$]+)`)},
	{"password", regexp.MustCompile(`\b(?:docker|podman) login\b[^\n|;&]*?\s-p +` + valueForm)},
	{"token", regexp.MustCompile(`(?:^|[^\w-])(` + issuedToken + `)`)},
}

// SecretsIn returns the secrets that a command, or any other text, spells out, in their order.
func SecretsIn(text string) (secrets []Secret) {
	lower := strings.ToLower(text)
	if !slices.ContainsFunc(clues, func(clue string) bool { return strings.Contains(lower, clue) }) {
		return nil
	}
	found := append(findNamed(text), findUnnamed(text)...)
	slices.SortStableFunc(found, func(a, b finding) int { return cmp.Compare(a.at, b.at) })
	end := 0
	for _, f := range found {
		if f.at >= end { // else it is a part of the one before
			secrets = append(secrets, f.Secret)
			end = f.at + len(f.Value)
		}
	}
	return secrets
}

func findNamed(text string) (found []finding) {
	for _, span := range namedForm.FindAllStringIndex(text, -1) {
		name, end := text[span[0]:span[1]], span[1]
		keep := func(name, value string, at int) {
			found = append(found, finding{Secret{model.Slug(name), value}, at})
		}
		if value, at, _ := valueAfter(afterEquals, text, end); IsSecret(name, value) {
			keep(name, value, at)
		} else if value, at, _ := valueAfter(afterColon, text, end); isSecretField(name, strings.TrimRight(value, ",}]")) {
			keep(cmp.Or(fieldName.FindString(name), name), strings.TrimRight(value, ",}]"), at)
		} else if strings.HasPrefix(name, "-") {
			found = append(found, findAfterFlag(name, text, end)...)
		}
	}
	return found
}

// isSecretField asks more of a value than IsSecret does, since "NAME: VALUE" is also how prose and most data go.
func isSecretField(name, value string) bool {
	isScheme := strings.HasSuffix(strings.ToLower(name), "authorization") && oneWord.MatchString(value[:max(strings.IndexByte(value, ' '), 0)])
	return !isScheme && IsSecret(name, value) && (hintOf(name) == sureHint || looksGenerated(value) && !joinedWords.MatchString(value))
}

// findAfterFlag finds the value of a flag that ends at an offset, and any further ones if it takes a list.
func findAfterFlag(flag, text string, offset int) (found []finding) {
	for first := true; first || listFlag.MatchString(flag); first = false {
		if skipped := variable.FindString(text[offset:]); skipped != "" {
			offset += len(skipped)
			continue
		}
		value, at, end := valueAfter(afterFlag, text, offset)
		// After the first key may come the model, or a subcommand.
		isArgument := !first && (fileName.MatchString(value) || oneWord.MatchString(value))
		if isArgument || !IsSecret(flag, value) {
			break
		}
		found = append(found, finding{Secret{model.Slug(flag), value}, at})
		offset = end
	}
	return found
}

func findUnnamed(text string) (found []finding) {
	for _, place := range unnamedForms {
		for _, match := range place.form.FindAllStringSubmatchIndex(text, -1) {
			if value, at := firstGroup(text, match); !setting.MatchString(value) {
				found = append(found, finding{Secret{cmp.Or(place.name, model.Slug(text[match[0]:at])), value}, at})
			}
		}
	}
	return found
}

// maxValue bounds the search for a closing quote, so that a text with many names is still read in linear time.
const maxValue = 16 << 10

// valueAfter matches a form at an offset, and returns its value, where that starts, and where the match ends.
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
