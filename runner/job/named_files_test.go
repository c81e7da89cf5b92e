package job

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The files that a command reads are hashed into the job's fingerprint. The table maps a command to the files that should count:
// not its outputs, logs or credentials.
func TestCommandsNameTheFilesThatTheyRead(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("CONF", "sub")
	for _, name := range []string{"a.yaml", "my b.json", "sub/c.toml", "notes.txt", "server.log", "api.key", "tokenizer.json"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(name), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for script, want := range map[string]string{
		"serve --config a.yaml":                               "a.yaml",
		"serve \\\n --config=a.yaml --log-file notes.txt":     "a.yaml",
		`serve --config "my b.json" 2>&1 | tee notes.txt`:     "my b.json",
		`serve --config my\ b.json >> notes.txt`:              "my b.json",
		`serve $(cat a.yaml) --key "$(cat api.key)"`:          "a.yaml",
		`serve --flags "$(cat a.yaml)" server.log`:            "a.yaml",
		`docker run -v ./a.yaml:/b.yaml image`:                "./a.yaml",
		`serve --spec '{"path": "a.yaml"}' @notes.txt`:        "a.yaml,notes.txt",
		`bash -c 'serve --tokenizer tokenizer.json'`:          "tokenizer.json",
		`serve -c ${CONF}/c.toml < a.yaml`:                    "${CONF}/c.toml,a.yaml",
		"cd sub && serve -c c.toml":                           "sub/c.toml",
		"echo 1 > a.yaml; serve --config a.yaml":              "",
		"if [ -f a.yaml ]; then serve --output=notes.txt; fi": "",
	} {
		found := findNamedFiles(&fileHasher{sums: map[hashedFile]string{}}, namesIn(script)).hashes()
		if got := strings.Join(slices.Sorted(maps.Keys(found)), ","); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}
