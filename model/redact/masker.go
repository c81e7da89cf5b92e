package redact

import (
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"sweeptui/model"
)

// A Masker hides secrets. The zero value knows none.
type Masker struct {
	known *atomic.Pointer[[]string] // longest first, since one secret may contain another
}

// NewMasker returns a Masker for the secrets in an environment, given as NAME=value.
func NewMasker(environment []string) Masker {
	m := Masker{new(atomic.Pointer[[]string])}
	m.known.Store(new([]string))
	m.Learn(environment)
	return m
}

func (m Masker) secrets() []string {
	if m.known == nil {
		return nil
	}
	return *m.known.Load()
}

// Learn adds the secrets of another environment. Calls of Copy that are in progress mask them too.
func (m Masker) Learn(environment []string) {
	var secrets []string
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		// Variables that begin with SecretPrefix carry a sweep file's secrets to its jobs.
		if IsSecret(name, value) || strings.HasPrefix(name, SecretPrefix) {
			secrets = append(secrets, value)
		}
		for _, secret := range SecretsIn(value) {
			// A variable may hold a whole shell function with many harmless key=value pairs. So keep only a value that looks
			// random, has an unmistakable name such as api_key (sureHint), or is part of a URL.
			if looksGenerated(secret.Value) || hintOf(secret.Name) == sureHint || strings.Contains(value, "://") {
				secrets = append(secrets, secret.Value)
			}
		}
		secrets = append(secrets, basicAuthOf(value)...)
	}
	m.add(secrets)
}

// basicAuthOf returns a URL's password and the HTTP basic-auth encoding of its credentials, since a server may print either.
func basicAuthOf(address string) []string {
	if !strings.Contains(address, "@") {
		return nil
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	password, _ := u.User.Password()
	if password == "" {
		return nil
	}
	return []string{password, base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))}
}

func (m Masker) add(values []string) {
	var spellings []string
	for _, value := range values {
		spellings = append(spellings, spellingsOf(value)...)
	}
	if m.known == nil || len(spellings) == 0 {
		return
	}
	for {
		before := m.known.Load()
		secrets := slices.Concat(spellings, *before)
		slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
		if m.known.CompareAndSwap(before, new(slices.Compact(secrets))) {
			return
		}
	}
}

// spellingsOf returns the ways in which a secret may be printed: each line of a key file, each key of a list, and as in JSON.
func spellingsOf(secret string) (spellings []string) {
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if neverSecret().MatchString(line) { // such as "true" or a small number, which is too common to mask
			continue
		}
		inJSON := model.ValueOf(line)
		spellings = append(spellings, line, string(inJSON[1:len(inJSON)-1]))
		for key := range strings.SplitSeq(line, ",") {
			if looksGenerated(key) {
				spellings = append(spellings, key)
			}
		}
	}
	return spellings
}

// Mask hides the known secrets in text.
func (m Masker) Mask(text string) string {
	for _, secret := range m.secrets() {
		text = strings.ReplaceAll(text, secret, model.Masked)
	}
	return text
}

// searchedBytes is how much of a stream is searched for secrets that are not known yet.
// Programs print their arguments as they start, and searching the rest would slow a busy server down.
const searchedBytes = 256 << 10

// Copy masks a stream as it comes, holding back only what may be the start of a secret.
func (m Masker) Copy(to io.Writer, from io.Reader) error {
	buffer := make([]byte, 64<<10)
	held := ""
	for copied := 0; ; {
		n, readErr := from.Read(buffer)
		text := held + string(buffer[:n])
		if copied < searchedBytes {
			m.learnPrinted(text)
		}
		copied += n
		cut := len(text)
		if readErr == nil {
			cut = m.safeCut(text, len(text)-m.partialSecretLen(text))
		}
		held = text[cut:]
		if _, err := io.WriteString(to, m.Mask(text[:cut])); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}

// learnPrinted adds the secrets that a program prints, but only unmistakable ones: an error such as "missing key:
// layers.0.bias" must stay readable.
func (m Masker) learnPrinted(output string) {
	var values []string
	for _, s := range SecretsIn(output) {
		isNamed := hintOf(s.Name) == sureHint || s.Name == "Bearer" || s.Name == "authorization" || strings.Contains(output, "--"+s.Name+" ")
		isGenerated := looksGenerated(s.Value) && strings.ContainsAny(s.Value, "0123456789")
		// serviceToken matches the API tokens of well-known services, such as hf_... of Hugging Face.
		if isNamed && isGenerated || serviceToken().MatchString(s.Value) {
			values = append(values, s.Value)
		}
	}
	m.add(values)
}

// safeCut moves the offset cut back until it is not inside a secret. That can happen because the bytes that look like the
// start of one secret may be the end of another.
func (m Masker) safeCut(text string, cut int) int {
	for before := -1; before != cut; {
		before = cut
		for _, secret := range m.secrets() {
			from := max(cut-len(secret)+1, 0)
			to := min(cut+len(secret)-1, len(text))
			if i := strings.Index(text[from:to], secret); i >= 0 {
				cut = from + i
			}
		}
	}
	return cut
}

// partialSecretLen returns how many bytes at the end of text may be the start of a secret.
func (m Masker) partialSecretLen(text string) (length int) {
	for _, secret := range m.secrets() {
		for n := min(len(secret)-1, len(text)); n > length; n-- {
			if strings.HasSuffix(text, secret[:n]) {
				length = n
			}
		}
	}
	return length
}
