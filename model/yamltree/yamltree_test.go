package yamltree

import (
	"errors"
	"strings"
	"testing"
)

// lastMapping writes the entries of the document's last value as key=value.
func lastMapping(tree Tree) string {
	var entries []string
	for key, value := range Entries(tree.Root.Content[len(tree.Root.Content)-1]) {
		entries = append(entries, key.Value+"="+value.Value)
	}
	return strings.Join(entries, " ")
}

func TestOwnKeysWinOverMergedOnesAndEarlierSourcesOverLater(t *testing.T) {
	const text = "a: &a {x: 1, y: 1}\nb: &b {z: 2, y: 2}\nc: {own: 3, <<: [*a, *b], x: 3}\n"
	for likePyYAML, want := range map[bool]string{false: "own=3 x=3 y=1 z=2", true: "z=2 y=1 x=3 own=3"} {
		tree, err := Parse([]byte(text), Options{MaxValues: 100, LikePyYAML: likePyYAML})
		if err != nil {
			t.Fatal(err)
		}
		if got := lastMapping(tree); got != want {
			t.Errorf("LikePyYAML %t: got %s, want %s", likePyYAML, got, want)
		}
	}
}

func TestARepeatedKeyIsAWarningOnlyForPythonFiles(t *testing.T) {
	text := []byte("m:\n  x: 1\n  y: 2\n  x: 3\n")
	tree, err := Parse(text, Options{MaxValues: 100, LikePyYAML: true})
	if err != nil || lastMapping(tree) != "x=3 y=2" || len(tree.Warnings) != 1 || tree.Warnings[0].Line != 4 {
		t.Errorf("got %+v, %v", tree, err)
	}
	var fault *Error
	if _, err := Parse(text, Options{MaxValues: 100}); !errors.As(err, &fault) || fault.Line != 4 {
		t.Errorf("got %v, want a fault on line 4", err)
	}
}
