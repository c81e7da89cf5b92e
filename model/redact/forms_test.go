package redact

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sweeptui/runner/testenv/seeded"
)

func TestASecretIsKnownByMoreThanTheEndOfItsName(t *testing.T) {
	const secret = "Zq8x1Lm4Vb7n"
	// In each text, %s is where the secret goes, and a leading "s" is the name of some server command.
	for _, text := range []string{
		"export HF_TOKEN_READ=%s", "GITHUB_PAT='%s' git pull", "DB_PASS=%s", "MYSQL_PWD=%s", "HF_TOKEN2=%s", "SECRET_KEY_BASE=%s", "s --auth %s", "s --hf-token-read %s", "CACHE_TOKEN=%s",
		"git clone https://%s@github.com/o/r", "redis://:%s@host", "s --api-key first1 %s --port 1", `s --api-key "$FIRST" %s`, "s --api-key \\\n  %s",
		`{"hf_token": "%s"}`, `{"hfToken":"%s"}`, `--x "{\"hf_token\": \"%s\"}"`, "-H 'PRIVATE-TOKEN: %s'", `{'api_key': ['%s']}`, "Namespace(api_key=['%s'])",
		`["--api-key", "%s"]`, "-H 'Authorization: Basic %s'", `{"Authorization": "Basic %s"}`, `{"Authorization": "Bearer %s"}`, "-H 'Authorization: token %s'",
		"curl -s -u me:%s http://h", "docker login -u me -p %s nvcr.io",
	} {
		text = fmt.Sprintf(text, secret)
		if found := SecretsIn(text); !slices.ContainsFunc(found, func(s Secret) bool { return s.Value == secret }) {
			t.Errorf("%s has %v", text, found)
		}
	}
	if !IsSecret("--api-keys", "team-key-1") || !IsSecret("DB_PASS", "my_pass_123") {
		t.Error("a secret that a person made up is taken for a setting")
	}
	issued := "hf_" + strings.Repeat("aB3", 12) // a Hugging Face token is recognized by its form, under any name
	if found := SecretsIn("hf auth whoami " + issued); len(found) != 1 || found[0].Value != issued || !IsSecret("ANYTHING", issued) {
		t.Errorf("a token that shows what it is gives %v", found)
	}
}

func TestSettingsAreNoSecrets(t *testing.T) {
	for _, text := range []string{
		"--max-prefill-token 131072", "MAX_TOKEN=1048576", "--limit-token 128k", "--eos-token 151643", "--eos-token '<|im_end|>'", "--input-key question",
		"--key-cache-type q8_0", "--token-dispatcher alltoall", "--key-dtype bfloat16", "MOE_TOKEN_DISPATCH=deepep_low_latency", "--moe-token-drop position_based",
		`--pass-config '{"fuse": true}'`, "HF_TOKEN_PATH=/home/me/token", "SSH_AUTH_SOCK=/tmp/agent.1", "PWD=/home/me/work", "--model-path org/Model-70B",
		"TOKENIZERS_PARALLELISM=false", "--tokenizer org/Model-70B", `{"api_key": null, "max_token": 131072}`, `{"key": "question"}`, "bad token: expired",
		"--max-num-batched-tokens 16384", "MAX_TOKENS=100000000000", "--key-value-cache fp8_e4m3", "--per-token-quant fp8_e5m2", "--token-range 100-2000",
		"--speculative-token-map org/Model-Instruct-8B-FR-Spec/freq_32768.pt", "--override-kv tokenizer.ggml.add_bos_token=bool:false",
		"--eos-token end_of_turn_1", "--stop-token Observation:", "PER_TOKEN_GROUP_QUANT=fp8_e4m3", "--cache-key model-v2-a100", "--ssl-keyfile certs/a1.pem",
		"ssh://ubuntu-user@host", "docker://ubuntu2204@sha256:0123", "docker run -u 1000:1000", "--model task-oriented-dialogue-model-v2", "a basic requirement",
	} {
		if found := SecretsIn(text); found != nil {
			t.Errorf("%s has %v", text, found)
		}
	}
	// --api-key takes several keys, but what follows the first key here is not a key.
	for _, text := range []string{"s --api-key abcd1 org/model", "s --api-key abcd1 model.gguf", "s --api-key abcd1 profile", "s --api-key abcd1 2>&1"} {
		if found := SecretsIn(text); len(found) != 1 {
			t.Errorf("%s has %v", text, found)
		}
	}
}

func TestAMaskerLearnsFromFilesAndFromWhatIsPrinted(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a": "first\n", "b": "second", "c": "third\nfourth\n", "model": "llama"} {
		if err := os.WriteFile(dir+"/"+name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	m := NewMasker([]string{"URL=http://me:hunter2@host"})
	// The command reads secrets from the files a, b and c, so their contents are masked. The file "model" holds no secret.
	m.LearnFiles(`s --key "$(cat a)" --password=$(< "$DIR/b") --api-key-file ~/c --model "$(cat model)"`, []string{"DIR=" + dir, "HOME=" + dir})
	var out strings.Builder
	// bWU6aHVudGVyMg== is me:hunter2 in base64, as HTTP basic authentication sends it.
	err := m.Copy(&out, strings.NewReader("first second fourth llama bWU6aHVudGVyMg== args: {'api_key': ['Zq8x1Lm4Vb7n']} Zq8x1Lm4Vb7n"))
	if want := "*** *** *** llama *** args: {'api_key': ['***']} ***"; err != nil || out.String() != want {
		t.Errorf("got %s (%v)", &out, err)
	}
	const errors = "KeyError: 'layers.0.bias'\nmissing key: layers.1.bias\nbad password: authentication failed"
	out.Reset()
	if err := m.Copy(&out, strings.NewReader(errors)); err != nil || out.String() != errors {
		t.Errorf("got %s (%v)", &out, err)
	}
}

// A secret that is a plain number or word is masked only where it is used as a secret. Any other is masked everywhere.
func TestMaskingAResultChangesNoFigure(t *testing.T) {
	for _, c := range []struct{ secret, text, want string }{
		{"123456", `{"ttft": 10.1234567, "tokens": 123456, "api_key": "123456"}`, `{"ttft": 10.1234567, "tokens": 123456, "api_key": "***"}`},
		{"123456", `{"api_key": 123456, "args": "--api-key 123456 -n 123456"}`, `{"api_key": "***", "args": "--api-key *** -n 123456"}`},
		{"123456", "tokens,ttft\n123456,0.123456\n", "tokens,ttft\n123456,0.123456\n"},
		{"123456", "Total input tokens: 123456\nBearer 123456", "Total input tokens: 123456\nBearer ***"},
		{"token", `{"total_input_tokens": 5, "api_key": "token"}`, `{"total_input_tokens": 5, "api_key": "***"}`},
		{"throughput", "Output token throughput (tok/s): 5", "Output token throughput (tok/s): 5"},
		{"sk-abc123", `{"note": "sent sk-abc123"}`, `{"note": "sent ***"}`},
		{`ab"cd1`, `{"note": "ab\"cd1"}`, `{"note": "***"}`},
		{"nabc123", `{"note": "\nabc123"}`, `{"note": "\n***"}`},
	} {
		if got := NewMasker([]string{"OPENAI_API_KEY=" + c.secret}).MaskResult([]byte(c.text)); string(got) != c.want {
			t.Errorf("without %s: %s, want %s", c.secret, got, c.want)
		}
	}
}

// A secret may happen to equal a piece of a number or of a field's name. Masking must then leave the result file unchanged.
func TestASecretThatEqualsPartOfANumberOrKeyLeavesAResultUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		figure := rapid.Float64Range(1e-9, 1e9).Draw(t, "figure")
		text, _ := json.Marshal(map[string]float64{"mean_ttft_ms": figure, "time_to_first_token": figure, "output_throughput": 123456789})
		start := rapid.IntRange(0, len(text)-4).Draw(t, "start")
		secret := string(text[start:min(start+rapid.IntRange(4, 10).Draw(t, "length"), len(text))])
		if strings.ContainsAny(secret, `{}":,`) { // the piece must lie within one name or number
			return
		}
		if got := NewMasker([]string{"API_KEY=" + secret}).MaskResult(text); string(got) != string(text) {
			t.Fatalf("without %s: %s", secret, got)
		}
	})
}

// A plan holds each secret's name in place of its value, so a changed name would change the keys of existing jobs.
func TestSecretsKeepTheirNames(t *testing.T) {
	const text = `A_KEY=abcd1 s --hf_token "abcd2" -H 'X-Api-Key: abcd3' -H 'Authorization: Bearer abcd4' --c '{"db_password": "abcd5"}' http://u:abcd6@h?key=abcd7`
	const want = "[{A_KEY abcd1} {hf_token abcd2} {Api-Key abcd3} {Bearer abcd4} {password abcd5} {password abcd6} {key abcd7}]"
	if got := fmt.Sprint(SecretsIn(text)); got != want {
		t.Error(got)
	}
}

func FuzzSecretsIn(f *testing.F) {
	f.Add(`A_KEY=abcd1 s --api-key "a b c" $X y1234567 {"hf_token": ["abcd"]} https://u:abcd6@h curl -u a:bcde`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range SecretsIn(text) {
			if s.Name == "" || s.Value == "" || !strings.Contains(text, s.Value) {
				t.Errorf("%q has %v", text, s)
			}
		}
		NewMasker([]string{"X=" + text, "KEY=123456"}).MaskResult([]byte(text))
	})
}

func BenchmarkSecretsIn(b *testing.B) {
	for b.Loop() {
		SecretsIn("vllm serve --model-path Qwen/Qwen3-30B-A3B -tp 4 --max-num-seqs 64 --max-num-batched-tokens 8192 --port ${{ port }}")
	}
}
