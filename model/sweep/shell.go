package sweep

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// marker is a numbered placeholder for a ${{ }} expression, so that the command can be parsed as bash.
const marker = "__sweeptui_%d__"

var (
	markerForm       = lazy.Regexp(`__sweeptui_(\d+)__`)
	heredocStart     = lazy.Regexp(`<<-?\s*['"\\]?([\w.-]+)`)
	trailingVariable = lazy.Regexp(`\$([A-Za-z_]\w*)$`)
)

// quotings returns how the value of each expression in a command must be quoted. pieces are the literal text around the
// expressions. An expression in a bash comment gets the zero Quoting. A piece that ends in $NAME is changed to end in ${NAME}.
func quotings(pieces []string) ([]model.Quoting, error) {
	var script strings.Builder
	for i, piece := range pieces {
		script.WriteString(piece)
		if i < len(pieces)-1 {
			fmt.Fprintf(&script, marker, i)
		}
	}
	if deepestBracket(script.String()) > maxBrackets {
		return nil, fmt.Errorf("has brackets nested more than %d deep", maxBrackets)
	}
	tree, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script.String()), "")
	if err != nil {
		return nil, fmt.Errorf("is not valid bash: at %s", withoutMarkers(err.Error()))
	}
	found := make([]model.Quoting, len(pieces)-1)
	var path []syntax.Node
	var afterVariable []int // the expressions that directly follow a $VARIABLE
	syntax.Walk(tree, func(node syntax.Node) bool {
		if node == nil {
			path = path[:len(path)-1]
			return true
		}
		path = append(path, node)
		text := ""
		switch n := node.(type) {
		case *syntax.Lit:
			text = n.Value
		case *syntax.SglQuoted:
			text = n.Value
		case *syntax.CallExpr:
			// A "command" that begins with - is a flag whose previous line lacks a backslash, so the server would never get it.
			if len(n.Args) > 0 && strings.HasPrefix(n.Args[0].Lit(), "-") && err == nil {
				err = fmt.Errorf("has a line that begins with %s, which bash takes for a command of its own; end the line above with \\, or use >- and indent all lines alike", withoutMarkers(n.Args[0].Lit()))
			}
		}
		for _, match := range markerForm().FindAllStringSubmatch(text, -1) {
			if i, _ := strconv.Atoi(match[1]); i < len(found) {
				found[i] = quotingAt(path)
				backslashes := len(pieces[i]) - len(strings.TrimRight(pieces[i], `\`))
				if found[i] == model.Unquotable && trailingVariable().MatchString(pieces[i]) {
					afterVariable = append(afterVariable, i)
				} else if backslashes%2 == 1 && found[i] != model.SingleQuoted && found[i] != model.RawHeredoc {
					err = errors.New("has a backslash before ${{, which would undo the quoting of the value; remove it, or double it")
				}
			}
		}
		return true
	})
	// In $DIR${{ name }}, the value must not become part of the variable's name.
	for _, i := range afterVariable {
		pieces[i] = trailingVariable().ReplaceAllString(pieces[i], "$${$1}")
	}
	if len(afterVariable) > 0 {
		return quotings(pieces)
	}
	return found, err
}

// withoutMarkers replaces each marker by "${{ ... }}", for an error message.
func withoutMarkers(text string) string { return markerForm().ReplaceAllString(text, "$${{ ... }}") }

func deepestBracket(script string) (deepest int) {
	depth := 0
	for _, c := range script {
		switch c {
		case '(', '{':
			depth++
		case ')', '}':
			depth = max(depth-1, 0)
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

// endsHeredoc reports whether text is the word that ends one of a command's here-documents.
func endsHeredoc(text, command string) bool {
	return slices.ContainsFunc(heredocStart().FindAllStringSubmatch(command, -1), func(match []string) bool { return match[1] == text })
}

// quotingAt returns the quoting for the last node of a path through the syntax tree. The innermost construct that affects
// quoting decides.
func quotingAt(path []syntax.Node) (q model.Quoting) {
	q = model.Words // unquoted, where a list may become several words
	for i, node := range path {
		switch n := node.(type) {
		case *syntax.Stmt:
			q = model.Words
		case *syntax.TestClause, *syntax.CaseClause:
			q = model.OneWord
		case *syntax.CmdSubst:
			if n.Backquotes {
				return model.Unquotable
			}
		case *syntax.ParamExp, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop, *syntax.LetClause, *syntax.ExtGlob:
			q = model.Unquotable
		case *syntax.Assign:
			if n.Array == nil && !n.Naked {
				q = model.OneWord
			}
		case *syntax.Redirect:
			if n.Hdoc == nil || i+1 == len(path) || path[i+1] != syntax.Node(n.Hdoc) {
				q = model.OneWord
			} else if delimiter := n.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
				q = model.RawHeredoc // the delimiter is quoted, so bash expands nothing
			} else {
				q = model.Heredoc
			}
		case *syntax.DblQuoted:
			if q != model.Unquotable {
				q = model.DoubleQuoted
			}
		case *syntax.SglQuoted:
			if q == model.Unquotable || n.Dollar {
				return model.Unquotable
			}
			q = model.SingleQuoted
		}
	}
	return q
}
