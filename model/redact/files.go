package redact

import (
	"os"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

var (
	// --key "$(cat PATH)", TOKEN=$(<PATH) or Bearer `cat PATH`
	substitutedFile = lazy.Regexp(`([\w.-]+)[ =]"?(?:\$\(|\x60) *(?:cat +|< *)([^|;&)\x60\n]+)`)
	// --api-key-file PATH or HF_TOKEN_PATH=PATH
	namedFile = lazy.Regexp(`(?i)([\w.-]+)[_-](?:file|path)[ =]([^\s|;&)]+)`)
	unquote   = strings.NewReplacer(`"`, "", `'`, "")
)

// maxSecretFile is larger than any private key.
const maxSecretFile = 16 << 10

// LearnFiles teaches the masker the secrets that a shell script reads from files, which do not appear in the script's text.
// Paths are relative to the current directory, and their variables are expanded from environment.
func (m Masker) LearnFiles(script string, environment []string) {
	getenv := func(name string) string {
		value, _ := model.Getenv(environment, name)
		return value
	}
	for _, match := range append(substitutedFile().FindAllStringSubmatch(script, -1), namedFile().FindAllStringSubmatch(script, -1)...) {
		name := match[1]
		path := unquote.Replace(strings.TrimSpace(match[2]))
		if strings.EqualFold(name, "bearer") {
			name = "token" // a name that MayBeSecret recognizes
		}
		if !MayBeSecret(name) {
			continue
		}
		if inHome, ok := strings.CutPrefix(path, "~/"); ok {
			path = "$HOME/" + inHome
		}
		if content := readSmallFile(os.Expand(path, getenv)); IsSecret(name, content) {
			m.add([]string{content})
		}
	}
}

// readSmallFile returns the text of a small regular file, or "". It never reads a pipe, since that would consume the script's
// data.
func readSmallFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSecretFile {
		return ""
	}
	content, _ := os.ReadFile(path) // what we cannot read, the script cannot either
	return strings.TrimSpace(string(content))
}
