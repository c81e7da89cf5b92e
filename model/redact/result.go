package redact

import (
	"bytes"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

var (
	// A secret such as 123456 or "token" may also be a part of a figure, or of its name.
	digitsOnly = lazy.Regexp(`^[\d.eE+-]+$`)
	shortWord  = lazy.Regexp(`^[A-Za-z_]{1,10}$`)
	// What stands before a value that is given to a name.
	nameBefore = lazy.Regexp(`(?i)([\w.-]+)(?:\\?["']?[:=]| |["'],) *\[?\\?["']?$`)
	bareInJSON = lazy.Regexp(`": *\[?$`)
	wholeValue = lazy.Regexp(`": *"$`)
)

// MaskResult is Mask for a file that may hold results, in JSON, CSV or plain text. No figure changes, nor its name,
// and JSON stays valid: a secret that could be mistaken for either is masked only where it is given as a secret.
func (m Masker) MaskResult(data []byte) []byte {
	for _, secret := range m.secrets() {
		if bytes.Contains(data, []byte(secret)) {
			data = maskInResult(data, secret)
		}
	}
	return data
}

func maskInResult(data []byte, secret string) []byte {
	isNumber := digitsOnly().MatchString(secret)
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
		switch {
		case !isAmbiguous && endsInEscape(context):
			out = append(out, secret[:1]+model.Masked...) // that letter ends an escape such as \n
		case !isAmbiguous:
			out = append(out, model.Masked...)
		case continuesWord(after):
			out = append(out, secret...)
		case isGivenAsSecret(context, secret) && bareInJSON().Match(context):
			out = append(out, `"`+model.Masked+`"`...)
		case isGivenAsSecret(context, secret), isNumber && wholeValue().Match(context) && bytes.HasPrefix(after, []byte(`"`)):
			out = append(out, model.Masked...)
		default:
			out = append(out, secret...)
		}
	}
}

func isGivenAsSecret(before []byte, secret string) bool {
	match := nameBefore().FindSubmatch(before)
	return match != nil && (bytes.EqualFold(match[1], []byte("bearer")) || IsSecret(string(match[1]), secret) && !isProse(match[1], before))
}

// isProse reports whether a name is only the word before, as in "Output token throughput".
func isProse(name, before []byte) bool {
	return name[0] != '-' && bytes.HasSuffix(before, append(bytes.Clone(name), ' '))
}

func endsInEscape(text []byte) bool {
	backslashes := len(text) - len(bytes.TrimRight(text, `\`))
	return backslashes%2 == 1
}

var wordGoesOn = lazy.Regexp(`^(\w|\.\d)`)

func continuesWord(after []byte) bool { return wordGoesOn().Match(after[:min(len(after), 2)]) }
