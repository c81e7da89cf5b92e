package model

import "testing"

func TestQuotingLeavesPlainWordsPlain(t *testing.T) {
	for _, c := range []struct {
		in   Quoting // the shell context that the value is inserted into
		v    Value   // as JSON; "" is null
		want string
	}{
		{Words, `["--a=1", "Qwen/Qwen3-8B", 0.9, null, "a b", ""]`, `--a=1 Qwen/Qwen3-8B 0.9 'a b' ''`},
		{Words, `["A=1", "if"]`, `'A=1' 'if'`},
		{Words, "", ""},
		{OneWord, "", "''"},
		{SingleQuoted, `"it's"`, `it'\''s`},
		{DoubleQuoted, `{"a":"$b"}`, `{\"a\":\"\$b\"}`},
		{"", `["$a", "b c"]`, "$a b c"},
	} {
		if got, err := c.in.Quote(c.v); got != c.want || err != nil {
			t.Errorf("%s in %q is %s (%v), want %s", string(c.v), c.in, got, err, c.want)
		}
	}
	if got, err := Words.Quote(`"a\u0000"`); err == nil {
		t.Errorf("a null byte is quoted as %q", got)
	}
}

func TestATemplateShowsPlaceholdersAndRendersValues(t *testing.T) {
	template := Template{{Text: "serve "}, {Expr: "[out, n]", With: Params{{"n", "3"}}, Quoting: Words}, {Text: " --key "}, {Secret: "KEY"}}
	if got := template.String(); got != "serve ${{ [out, n] }} --key ***" {
		t.Errorf("shown as %s", got)
	}
	values := Params{{"out", `"/a b"`}, {"n", "9"}} // the matrix value n=3, kept in With, must win over this n
	secrets := map[string]string{"KEY": "hunter2"}
	if got, err := template.Render(values, secrets); got != "serve '/a b' 3 --key hunter2" || err != nil {
		t.Errorf("rendered as %s (%v)", got, err)
	}
	if got, err := template.Render(values, nil); err == nil {
		t.Errorf("rendered as %s without its secret", got)
	}
	if got, err := template.Render(nil, secrets); err == nil {
		t.Errorf("rendered as %s without its values", got)
	}
}
