// Package yamltree reads a YAML file into a tree of nodes that has no aliases, merge keys or repeated keys left.
// The nodes keep their lines, so that a reader of the tree can say where a fault is.
package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"

	"go.yaml.in/yaml/v3"

	"sweeptui/model/lazy"
)

// Options set the limits on a file, and the rules for its mappings.
type Options struct {
	MaxValues int // once aliases are expanded; a long text counts as several
	MaxKeys   int // of one mapping; 0 for no limit

	// LikePyYAML reads mappings as Python programs do. A repeated key is then a warning, and keeps its first
	// position but takes its last value. Merged keys come before the mapping's own.
	LikePyYAML bool
}

// A Tree is the one document of a file.
type Tree struct {
	Root     *yaml.Node
	Warnings []Error
}

// An Error is a fault at a place in the file.
type Error struct {
	Line, Column int
	Cause        string
	Syntax       bool // the text is not YAML at all
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

func errorAt(n *yaml.Node, format string, args ...any) *Error {
	return &Error{Line: n.Line, Column: n.Column, Cause: fmt.Sprintf(format, args...)}
}

// ErrEmpty is the error for a file that has no document.
var ErrEmpty = errors.New("the file is empty")

// Parse reads text. It fails with ErrEmpty or an *Error.
func Parse(text []byte, options Options) (Tree, error) {
	root, err := onlyDocument(text)
	if err != nil {
		return Tree{}, err
	}
	r := resolver{Options: options}
	root, err = r.resolve(root, 0)
	return Tree{Root: root, Warnings: r.warnings}, err
}

// onlyDocument returns the file's single document. It skips empty documents, such as the one after a trailing ---.
func onlyDocument(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, ErrEmpty
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err)
		case IsNull(document.Content[0]):
			continue
		case root != nil:
			return nil, errorAt(document.Content[0], "a file holds one YAML document; remove the --- above this line")
		}
		root = document.Content[0]
	}
}

var (
	libraryMessage = lazy.Regexp(`^yaml: (?:line (\d+): )?(.*)`)
	// The library counts lines from 0 in these messages, and from 1 in the others.
	countsFromZero = lazy.Regexp(`^did not find expected (',' or|key|node content|'-' indicator)`)
)

// syntaxError takes the line out of the library's message, which is the only place that reports the line.
func syntaxError(err error) *Error {
	line := 0
	cause := err.Error()
	if parts := libraryMessage().FindStringSubmatch(cause); parts != nil {
		line, _ = strconv.Atoi(parts[1]) // the library leaves out the first line's number
		cause = parts[2]
	}
	if countsFromZero().MatchString(cause) {
		line++
	}
	return &Error{Line: max(line, 1), Column: 1, Cause: "not valid YAML: " + cause, Syntax: true}
}

// IsNull reports whether a value is null or absent.
func IsNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null"
}

// Entries yields a mapping's keys and values.
func Entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil {
			return
		}
		for i := 0; i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// Items returns a list's elements. Null has none, and anything else is a list of one.
func Items(n *yaml.Node) []*yaml.Node {
	switch {
	case IsNull(n):
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}
