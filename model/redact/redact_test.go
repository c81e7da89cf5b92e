package redact

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestSecretsAreFoundInCommands(t *testing.T) {
	for text, want := range map[string][]Secret{
		`s --api-key abcd1 --port 1`:                                                                    {{"api-key", "abcd1"}},
		`HF_TOKEN='a b c' s --db-password="x;y;z"`:                                                      {{"HF_TOKEN", "a b c"}, {"db-password", "x;y;z"}},
		`curl -H "Authorization: Bearer abcd" http://u:efgh@h`:                                          {{"Bearer", "abcd"}, {"password", "efgh"}},
		`s --max_num_tokens 1638400 --tokenizer abcdef --api-key $KEY --no-key --port --use-token true`: nil,
	} {
		if got := SecretsIn(text); !slices.Equal(got, want) {
			t.Errorf("%s has %v, want %v", text, got, want)
		}
	}
}

func TestAMaskerKnowsTheSecretsOfAnEnvironment(t *testing.T) {
	m := NewMasker([]string{
		"HF_TOKEN=hf_abc", "LONG_KEY=hf_abcdef", "SSH_KEY=line one\nline two\n", "https_proxy=http://me:passw@proxy",
		"MAX_NUM_TOKENS=163840", "USE_KEY=1", "HOME=/home/me", SecretPrefix + "BEARER=opaque",
	})
	if got := m.Mask("hf_abc hf_abcdef line two passw opaque 163840 1 /home/me"); got != "*** *** *** *** *** 163840 1 /home/me" {
		t.Error(got)
	}
}

// The secrets use only two letters, so that they often overlap each other and themselves.
func TestAStreamIsMaskedWhereverItIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{4,7}`), 1, 3).Draw(t, "secrets")
		var environment []string
		for _, secret := range secrets {
			environment = append(environment, "KEY="+secret)
		}
		m := NewMasker(environment)
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(append([]string{"a", "b", " ", "\n", "é"}, secrets...)), 0, 8).Draw(t, "text"), "")
		readers := []io.Reader{iotest.OneByteReader(strings.NewReader(text)), iotest.DataErrReader(strings.NewReader(text))}
		for i := range len(text) {
			readers = append(readers, io.MultiReader(strings.NewReader(text[:i]), strings.NewReader(text[i:])))
		}
		for _, from := range readers {
			var out strings.Builder
			err := m.Copy(&out, from)
			leaks := slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(out.String(), secret) })
			if err != nil || leaks || out.String() != m.Mask(text) {
				t.Fatalf("got %q (%v), want %q", out.String(), err, m.Mask(text))
			}
		}
	})
}

func TestAStreamWithOverlappingSecrets(t *testing.T) {
	var out strings.Builder
	m := NewMasker([]string{"KEY=bbabbaa", "KEY=babb", "KEY=bbba"})
	// The text becomes two masks, of three stars each.
	if err := m.Copy(&out, iotest.OneByteReader(strings.NewReader("bbbabbabbaa"))); err != nil || out.String() != "******" {
		t.Errorf("got %q (%v)", out.String(), err)
	}
}

// writerFunc is an io.Writer that hands each write to a function.
type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestAStreamHoldsBackOnlyWhatMayBeASecret(t *testing.T) {
	var writes []string
	from := io.MultiReader(strings.NewReader("loading 10%"), strings.NewReader(" hf_"), strings.NewReader("abc"))
	err := NewMasker([]string{"HF_TOKEN=hf_abc"}).Copy(writerFunc(func(p []byte) { writes = append(writes, string(p)) }), from)
	// " hf_" may start the secret, so only its space is written at once. The last write, at EOF, is empty.
	if got := strings.Join(writes, "|"); err != nil || got != "loading 10%| |***|" {
		t.Errorf("wrote %q (%v)", got, err)
	}
}
