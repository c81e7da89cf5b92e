package sweep

import (
	"encoding/json"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/model/redact"
)

// secret replaces "@" in the tests' sweep files. In "me:@@host", the second "@" is the URL's own.
// serverAndLoad and serverWithArgs give the rest of a valid file.
const secret = "s3cr3t-Abc.0123456789"

func TestSecretsReachTheJobAndNothingElse(t *testing.T) {
	for _, text := range []string{
		"env:\n  HF_TOKEN: @" + serverAndLoad,
		"env: {db_password: '@'} # mine" + serverAndLoad,
		"env: {PROXY: 'http://me:@@proxy'}" + serverAndLoad,
		"setup: export WANDB_API_KEY=@" + serverAndLoad,
		serverWithArgs("--api-key @"),
		serverWithArgs(`--hf_token="@" --other x`),
		serverWithArgs("-H 'Authorization: Bearer @'"),
		serverWithArgs("-H 'X-Api-Key: @'"),
		serverWithArgs(`--config '{"api_key": "@"}'`),
		"server: {url: 'https://me:@@host'}\n" + anyLoad,
		"server: {url: 'https://host/v1?key=@'}\n" + anyLoad,
		"client: {command: 'c --model_args base=x,api_key=@'}",
	} {
		text = strings.Replace(text, "@", secret, 1)
		s := mustParse(t, text)
		plan, _ := json.Marshal(s.Plan)
		if kept := string(plan) + string(s.Source) + strings.Join(s.Notes, ""); strings.Contains(kept, "s3cr3t") {
			t.Errorf("the secret of\n%s\nis kept in %s", text, kept)
		}
		// The plan has only the secrets' names. s.Secrets has their values, as variables for the jobs' environment.
		secrets := map[string]string{}
		for _, name := range s.Plan.Secrets {
			secrets[name], _ = model.Getenv(s.Secrets, redact.SecretPrefix+name)
		}
		job := s.Plan.Jobs[0]
		// Join all of the job's text into one template, and render it as a running job would.
		all := append(job.Setup, job.Client...)
		for _, v := range job.Env {
			all = append(all, v.Value...)
		}
		if job.Server != nil {
			all = append(all, job.Server.URL...)
			for _, c := range job.Server.Commands {
				all = append(all, c.Text...)
			}
		}
		if given, err := all.Render(model.Params{{Name: "port", Value: "1"}}, secrets); err != nil || !strings.Contains(given, secret) {
			t.Errorf("the job of\n%s\nis given %q (%v)", text, given, err)
		}
	}
}

func TestTheSavedFileIsMaskedHoweverASecretIsSpelled(t *testing.T) {
	for _, text := range []string{
		"# HF_TOKEN: @ # the old one" + serverAndLoad,
		"# server: s --api-key @" + serverAndLoad,
		"x-unused: {HF_TOKEN: @}" + serverAndLoad,
		"env: {HF_TOKEN: 'it''@'}" + serverAndLoad,
		`env: {HF_TOKEN: "a\"@"}` + serverAndLoad,
		"env:\n  SSH_KEY: |\n    first line\n    @" + serverAndLoad,
	} {
		if source := string(mustParse(t, strings.Replace(text, "@", secret, 1)).Source); strings.Contains(source, "s3cr3t") {
			t.Errorf("saved:\n%s", source)
		}
	}
}

func TestErrorsShowNoSecret(t *testing.T) {
	// Each case is a file, and the line and a part of its error. A secret that cannot be masked is refused, since it would be
	// saved in the run directory.
	const saved = "would be saved"
	for _, c := range []badFile{
		{"env: {HF_TOKEN: @, A B: 1}" + serverAndLoad, 1, "cannot name"},
		{"envs: {HF_TOKEN: @}" + serverAndLoad, 1, "unknown key"},
		{"env: {HF_TOKEN: @ ]", 1, "not valid YAML"},
		{"server: s --api-key @", 1, "must be a mapping"},
		{"matrix: {k: [@, @2]}\n" + serverWithArgs("--api-key ${{ k }}"), 3, saved},
		{"matrix: {k: [s3cr3t]}\n" + serverWithArgs("--api-key ${{ k }}"), 3, saved},
		{"matrix: {k: [@]}\nenv: {HF_TOKEN: '${{ k }}'}" + serverAndLoad, 2, saved},
		{"matrix: {api_key: [@, @2]}\n" + serverWithArgs("${{ api_key }}"), 1, saved},
		{"matrix: {e: [{name: a, hf_token: @}]}\n" + serverWithArgs("${{ e.name }}"), 1, saved},
		{"matrix: {flags: [[--api-key, @]]}\n" + serverWithArgs("${{ flags }}"), 1, saved},
		{"matrix: {url: ['http://me:s3cr3t@a']}\nserver: {url: '${{ url }}'}\n" + anyLoad, 1, saved},
		{"slurm: {args: [--export=HF_TOKEN=@]}" + serverAndLoad, 1, saved},
		{anyServer + "load: {isl: 8, osl: 4, rate: 1, extra: {api_key: @}}", 2, saved},
		{"client: {command: c}\nload: {api-key: @}", 2, saved},
	} {
		text := strings.NewReplacer("@a", "@a", "@", secret).Replace(c.text) // "@a" is the host of a URL, and stays
		fault := wantRefused(t, text, c.line, c.cause)
		if strings.Contains(fault, "s3cr3t") {
			t.Errorf("said: %v", fault)
		}
	}
}

func TestSettingsThatSoundLikeSecretsAreLeftAlone(t *testing.T) {
	const args = `--max_num_tokens 16384000 --tokenizer my/tokenizer --api-key "$MY_KEY" --use-key true --eos-token ${{ eos_token }} --key-cache-type q8_0`
	text := "matrix: {eos_token: [stop, halt]}\nenv: {MAX_NUM_TOKENS: 16384000, MY_KEY: $MY_KEY, USE_TOKEN: 1}\n" + serverWithArgs(args)
	s := mustParse(t, text)
	wantEqual(t, "the command", serverArgs(s.Plan.Jobs[0]), strings.Replace(args, "${{ eos_token }}", "stop", 1))
	wantEqual(t, "the saved file", string(s.Source), text)
	wantStrings(t, s.Secrets) // none
}

func TestAShortSecretDoesNotChangeOtherText(t *testing.T) {
	job := jobsOf(t, "matrix: {n: [1]}\nserver: {command: 's ${{ port }} --api-key test'}\nload: {isl: 8, osl: 4, rate: 1, model: 'test-${{ n }}'}")[0]
	wantEqual(t, "the model", job.LoadPoints[0].Load.Model, "test-1")
}
