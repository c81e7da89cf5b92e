package model

import (
	"fmt"
	"slices"
	"strings"
)

// Masked replaces a secret in text that is shown or saved.
const Masked = "***"

// A Template is text whose matrix values are filled in. Expressions that need an attempt's values, such as its port, are left
// unevaluated until Render.
type Template []Part

// A Part is literal text, an unevaluated expression, or the name of a secret.
type Part struct {
	Text    string  `json:"text,omitempty"`
	Expr    string  `json:"expr,omitempty"`
	With    Params  `json:"with,omitempty"`    // the matrix values that Expr reads
	Quoting Quoting `json:"quoting,omitempty"` // how to escape the value of Expr for its place in a shell command
	Secret  string  `json:"secret,omitempty"`
}

// Literal returns a template of plain text.
func Literal(text string) Template { return Template{{Text: text}} }

// String shows the template with each expression as ${{ ... }} and each secret masked.
func (t Template) String() string {
	texts := make([]string, 0, 32) // a constant size stays off the heap
	for _, p := range t {
		switch {
		case p.Expr != "":
			texts = append(texts, "${{ ", p.Expr, " }}")
		case p.Secret != "":
			texts = append(texts, Masked)
		default:
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "")
}

// Render evaluates the expressions with an attempt's values, and fills in the secrets by name.
func (t Template) Render(values Params, secrets map[string]string) (string, error) {
	var out strings.Builder
	for _, p := range t {
		text, err := p.render(values, secrets)
		if err != nil {
			return "", err
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

func (p Part) render(values Params, secrets map[string]string) (string, error) {
	switch {
	case p.Secret != "":
		secret, known := secrets[p.Secret]
		if !known {
			return "", fmt.Errorf("the secret %s is no longer in the sweep file; put it back, or apply the new file", p.Secret)
		}
		return secret, nil
	case p.Expr != "":
		v, err := Evaluate(p.Expr, slices.Concat(p.With, values))
		if err != nil {
			return "", err
		}
		return p.Quoting.Quote(v)
	}
	return p.Text, nil
}

// Evaluate compiles and evaluates an expression, for a caller that needs it only once.
func Evaluate(source string, values Params) (Value, error) {
	e, err := Compile(source, values.Names())
	if err != nil {
		return "", err
	}
	return e.Eval(values)
}
