package redact

import (
	"bytes"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

var (
	// A secret such as 123456 or "token" is ambiguous: it may also be a part of a measured number, or of a metric's name.
	numberLike = lazy.Regexp(`^[\d.eE+-]+$`)
	shortWord  = lazy.Regexp(`^[A-Za-z_]{1,10}$`)

	// These match the text just before a value.
	nameBefore       = lazy.Regexp(`(?i)([\w.-]+)(?:\\?["']?[:=]| |["'],) *\[?\\?["']?$`) // a name and its separator, such as key= or "key": "
	jsonKeyBefore    = lazy.Regexp(`": *\[?$`)                                            // a JSON key, before an unquoted value
	jsonStringBefore = lazy.Regexp(`": *"$`)                                              // a JSON key and the opening quote of its string
)

// MaskResult is Mask for a file that may hold results, in JSON, CSV or plain text. It changes no number and no metric's name,
// and JSON stays valid. An ambiguous secret is masked only where the context shows it to be one, as after "api_key":.
func (m Masker) MaskResult(data []byte) []byte {
	for _, secret := range m.secrets() {
		if bytes.Contains(data, []byte(secret)) {
			data = maskInResult(data, secret)
		}
	}
	return data
}

func maskInResult(data []byte, secret string) []byte {
	isNumber := numberLike().MatchString(secret)
	isAmbiguous := isNumber || shortWord().MatchString(secret)
	out := make([]byte, 0, len(data))
	for {
		before, after, found := bytes.Cut(data, []byte(secret))
		out = append(out, before...)
		if !found {
			return out
		}
		data = after
		context := out[max(len(out)-100, 0):]
		isQuotedNumber := isNumber && bytes.HasPrefix(after, []byte(`"`)) && jsonStringBefore().Match(context)
		switch {
		case !isAmbiguous && endsInEscape(context):
			out = append(out, secret[:1]+model.Masked...) // the secret's first letter completes an escape such as \n, so keep it
		case !isAmbiguous:
			out = append(out, model.Masked...)
		case continuesWord(after):
			out = append(out, secret...)
		case isGivenAsSecret(context, secret) && jsonKeyBefore().Match(context):
			out = append(out, `"`+model.Masked+`"`...) // quoted, so that the JSON stays valid
		case isGivenAsSecret(context, secret), isQuotedNumber:
			out = append(out, model.Masked...)
		default:
			out = append(out, secret...)
		}
	}
}

// isGivenAsSecret reports whether the text before a value ends in "Bearer", or in a name that marks a secret, such as api_key.
func isGivenAsSecret(before []byte, secret string) bool {
	match := nameBefore().FindSubmatch(before)
	if match == nil {
		return false
	}
	name := match[1]
	return bytes.EqualFold(name, []byte("bearer")) || IsSecret(string(name), secret) && !isProse(name, before)
}

// isProse reports whether name is only the previous word of a sentence, as "token" is in "Output token throughput".
func isProse(name, before []byte) bool {
	return name[0] != '-' && bytes.HasSuffix(before, append(bytes.Clone(name), ' '))
}

func endsInEscape(text []byte) bool {
	backslashes := len(text) - len(bytes.TrimRight(text, `\`))
	return backslashes%2 == 1
}

var wordGoesOn = lazy.Regexp(`^(\w|\.\d)`)

func continuesWord(after []byte) bool { return wordGoesOn().Match(after[:min(len(after), 2)]) }
