// Package redact recognizes secrets, and masks them in text, streams and result files.
//
// Both kinds of mistake do harm. A secret that is missed may leak. A setting that is taken for a secret
// is left out of its job's key, so an edit of it would go unnoticed.
package redact

import (
	"slices"
	"strings"

	"sweeptui/model/lazy"
)

// SecretPrefix begins the names of the environment variables that carry a sweep file's secrets to its jobs. The saved plan
// holds no secrets.
const SecretPrefix = "SWEEPTUI_SECRET_"

// A hint is how strongly the name of a variable, flag or field suggests a secret.
type hint uint8

const (
	noHint      hint = iota
	weakestHint      // token or key, in what reads like a server's setting: --speculative-token-map
	weakHint         // HF_TOKEN_READ, GITHUB_PAT
	likelyHint       // it ends in token or key, which are also everyday words in serving
	sureHint         // an API key, a secret or a password
)

var (
	// Every name that hints at a secret contains one of these. Most names contain none, so testing for them first is fast.
	nameClues = strings.Fields("token key secret pass pwd pat cred auth cookie webhook")

	sureName   = lazy.Regexp(`(?i)((api|access|auth|hf|hub)[_.-]?(key|token)|secret|password|passwd|passphrase)$`)
	likelyName = lazy.Regexp(`(?i)(token|key)$`)
	nameWord   = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)

	secretWords = strings.Fields(`apikey secret secrets password passwd passphrase pass pwd pat
		credential credentials creds auth authorization cookie webhook`)
	// Words that are as common in LLM serving as in security.
	ambiguousWords = strings.Fields("token key keys")
	// Words that make an ambiguous word mean a credential: --api-keys, hf_token_read.
	accessWords = strings.Fields("api access hf hub github gitlab private license admin bearer ssh")
	// Words that mark a name as a setting of a model or a server: --max-prefill-token, --eos-token, --input-key.
	servingWords = strings.Fields(`max min num per prefill decode batch batched budget eos bos pad unk sep stop mask special
		image think reasoning prompt input output text sort cache kv moe dispatch dispatcher quant speculative draft`)
	// A name that ends in one of these words locates or describes a secret, and does not hold one: HF_TOKEN_PATH.
	describingWords = strings.Fields(`file path dir url uri endpoint host sock socket name id ids user username type dtype mode method
		policy backend config len length size count limit ttl timeout header env var helper cmd command error`)
)

// maxName is longer than the name of any variable or flag.
const maxName = 200

// hintOf rates how strongly a name suggests a secret.
func hintOf(name string) hint {
	if len(name) > maxName || !containsAny(strings.ToLower(name), nameClues) {
		return noHint
	}
	if sureName().MatchString(name) {
		return sureHint
	}
	if likelyName().MatchString(name) {
		if hasWord(name, servingWords) {
			return weakestHint
		}
		return likelyHint
	}
	words := wordsOf(name)
	mentionsSecret := hasWord(name, secretWords) || hasWord(name, ambiguousWords)
	if !mentionsSecret || slices.Contains(describingWords, words[len(words)-1]) {
		return noHint
	}
	hasLowerCase := name != strings.ToUpper(name) // a flag or a field, not an environment variable
	readsLikeSetting := hasWord(name, servingWords) || hasLowerCase && !hasWord(name, accessWords)
	if readsLikeSetting && !hasWord(name, secretWords) {
		return weakestHint
	}
	return weakHint
}

// wordsOf splits a name at punctuation, digits and capitals, into words in lower case.
func wordsOf(name string) []string {
	words := nameWord().FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

func hasWord(name string, list []string) bool {
	return slices.ContainsFunc(wordsOf(name), func(word string) bool { return slices.Contains(list, word) })
}

// MayBeSecret reports whether a name alone suggests a secret.
func MayBeSecret(name string) bool { return hintOf(name) != noHint }

// serviceTokenPattern matches the tokens that well-known services issue: Hugging Face, GitHub, GitLab, OpenAI and its like, NVIDIA,
// Slack, and any JWT.
const serviceTokenPattern = `hf_[A-Za-z0-9]{30,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|` +
	`sk-(?:[a-z]+\d*-){0,2}[\w-]*[A-Za-z0-9]{20}[\w-]*|nvapi-[\w-]{30,}|xox[abp]-[\w-]{20,}|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+`

var (
	serviceToken = lazy.Regexp(`^(?:` + serviceTokenPattern + `)$`)
	// Switches, small numbers, very short values and $NAME are settings under any name.
	neverSecret = lazy.Regexp(`^((?i:true|false|none|null|empty|auto)|[\d.]{1,5}|.{0,3}|\$[A-Z_]+|\$\{\w+\})$`)
	// A quantity is a count as people write it: 131072, 128k.
	quantity = lazy.Regexp(`^(\d[\d_]{0,8}|[\d.]{1,6}[kKmM]i?)$`)
	// Values that look like a setting and not like a generated secret: a word or two, a path, JSON, or a model's special token.
	readableValue = lazy.Regexp(`^(.{0,7}|[A-Za-z]{1,11}\d{0,2}|[\d._]+|(\.{0,2}|~)/.*|[{\[<].*)$`)
	// Lowercase words with separators, which are common as a setting's value: deepep_low_latency.
	joinedWords = lazy.Regexp(`^[a-z]+([_ -][a-z]+)+$`)
)

// IsSecret reports whether a variable, flag or field holds a secret. The less its name suggests a secret, the more its value
// must look like one.
func IsSecret(name, value string) bool {
	if serviceToken().MatchString(value) {
		return true
	}
	switch hintOf(name) {
	case sureHint:
		return !neverSecret().MatchString(value)
	case likelyHint:
		return !neverSecret().MatchString(value) && !quantity().MatchString(value)
	case weakHint:
		if joinedWords().MatchString(value) {
			return name == strings.ToUpper(name) && !hasWord(name, servingWords)
		}
		return looksGenerated(value)
	case weakestHint:
		return looksGenerated(value) && hasRandomPart(value)
	}
	return false
}

var longPart = lazy.Regexp(`[[:alnum:]]{12,}`)

// hasRandomPart tells a generated value from words, versions and model names, which punctuation cuts into short parts.
func hasRandomPart(value string) bool {
	const longerThanWords = 20
	return slices.ContainsFunc(longPart().FindAllString(value, -1), func(part string) bool {
		return strings.ContainsAny(part, "0123456789") || len(part) >= longerThanWords
	})
}

func looksGenerated(value string) bool {
	return !neverSecret().MatchString(value) && !readableValue().MatchString(value)
}
