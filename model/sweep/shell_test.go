package sweep

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
)

// awkwardText draws short strings that are rich in what bash treats specially.
var awkwardText = rapid.Custom(func(t *rapid.T) string {
	special := rapid.SampledFrom([]string{
		" ", "\t", "\n", "\r", "'", `"`, `\`, "$", "`", "$(echo x)", "$HOME", "${", "}}", "*", "?", "~", "#", "!", ";", "&", "|", ">", "(", "{a,b}",
		"=", ",", "-n", "if", "END", "é", "\u00a0", "\x01", "\x7f", "\x1b[0m", "a", "7",
	})
	letter := rapid.StringN(1, 1, -1).Filter(func(s string) bool { return s != "\x00" })
	return strings.Join(rapid.SliceOfN(rapid.OneOf(special, special, letter), 0, 5).Draw(t, "pieces"), "")
})

// A place is a bash command with @ where a matrix value goes. The command passes what it gets to show, a shell function that
// prints the number of its arguments and then each argument.
type place struct {
	command   string
	words     bool // a list arrives as one word for each item; otherwise as a single word
	mayRefuse bool // some values cannot be escaped here, so planning may refuse them
}

// Places in a subshell print to descriptor 3, a copy of the script's output. ${w%?} drops the newline that a here-document or
// here-string adds.
var places = []place{
	{command: `show @`, words: true},
	{command: `a=(@); show "${a[@]}"`, words: true},
	{command: `for w in @; do a+=("$w"); done; show "${a[@]}"`, words: true},
	{command: `cat < <(show @)`, words: true},
	{command: `: "$(show @ >&3)"`, words: true},
	{command: `show "@"`},
	{command: `show '@'`},
	{command: `w=@; show "$w"`},
	{command: `export w=@; show "$w"`},
	{command: `show "$unset@"`},
	{command: `IFS= read -rd '' w <<< @; show "${w%?}"`},
	{command: `[[ @ == "@" ]] && show '@'`},
	{command: `case @ in @) show '@';; esac`},
	{command: "IFS= read -rd '' w <<END\n@\nEND\nshow \"${w%?}\"", mayRefuse: true},
	{command: "IFS= read -rd '' w <<-END\n\t@\nEND\nshow \"${w%?}\"", mayRefuse: true},
	{command: "IFS= read -rd '' w <<'END'\n@\nEND\nshow \"${w%?}\"", mayRefuse: true},
	{command: `show "${unset:-@}"`, mayRefuse: true},
	{command: `show $'@'`, mayRefuse: true},
	{command: ": `show \"@\" >&3`", mayRefuse: true},
}

func TestAnyValueReachesBashAsItsText(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(awkwardText, 0, 3).Draw(t, "words")
		if strings.Contains(strings.Join(words, ""), "${{") {
			t.Skip("a matrix value holds no expression")
		}
		value := model.ValueOf(words)
		if len(words) == 0 && rapid.Bool().Draw(t, "null") {
			value = ""
		} else if len(words) == 1 && rapid.Bool().Draw(t, "string") {
			value = model.ValueOf(words[0])
		}
		script := `exec 3>&1; show() { printf '%s\0' $# "$@"; }` + "\n"
		var want []string
		for _, p := range places {
			command, err := commandWith(value, p.command)
			if err != nil && p.mayRefuse && strings.Contains(err.Error(), "cannot be kept as text") {
				continue
			} else if err != nil {
				t.Fatalf("%s: %v", p.command, err)
			}
			script += "a=()\n" + command + "\n"
			if p.words {
				want = append(want, string(model.ValueOf(len(words))))
				want = append(want, words...)
			} else {
				want = append(want, "1", strings.Join(words, " "))
			}
		}
		bash := exec.Command("bash", "-c", script)
		bash.Env = []string{"PATH=/usr/bin:/bin", "HOME=/home", "LC_ALL=" + rapid.SampledFrom([]string{"C", "C.UTF-8"}).Draw(t, "locale")}
		out, err := bash.Output()
		if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%v\ngot  %q\nwant %q\nfrom %s", err, got, want, script)
		}
	})
}

// commandWith plans a command that has a matrix value at each lone @.
func commandWith(value model.Value, command string) (string, error) {
	// The replacer maps [@] to itself, which keeps the @ of "${a[@]}" from being replaced.
	text, err := json.Marshal(map[string]any{
		"matrix": map[string][]model.Value{"v": {value}},
		"client": map[string]string{"command": strings.NewReplacer("[@]", "[@]", "@", "${{ v }}").Replace(command)},
	})
	if err != nil {
		return "", err
	}
	// JSON is valid YAML, except that YAML forbids some raw characters above ~, so escape them all.
	var file strings.Builder
	for _, r := range string(text) {
		if r > '~' {
			fmt.Fprintf(&file, `\U%08x`, r)
		} else {
			file.WriteRune(r)
		}
	}
	s, err := Parse("sweep.yaml", []byte(file.String()))
	if err != nil {
		return "", err
	}
	return s.Plan.Jobs[0].Client.Render(nil, nil)
}

func TestAValueCannotEndAHereDocument(t *testing.T) {
	if command, err := commandWith(`"END"`, "cat <<END\n@\nEND"); err == nil {
		t.Errorf("planned %q", command)
	}
}
