package model

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSettingsSurviveJSONInTheirOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		n := rapid.Float64().Draw(t, "n")
		params := Params{{"z", ValueOf(n)}, {"a" + text, ValueOf(text)}, {"null", ""}, {"version", "1.10"}}
		var back Params
		err := json.Unmarshal([]byte(ValueOf(params)), &back)
		if number, _ := back.Get("z").Number(); err != nil || !slices.Equal(back, params) || back[1].Value.String() != text || number != n {
			t.Fatalf("%v came back as %v (%v)", params, back, err)
		}
	})
	if v := ValueOf(math.NaN()); v != "" {
		t.Errorf("NaN is %s, want null", string(v))
	}
}

func TestWithLeavesTheOriginalAlone(t *testing.T) {
	base := append(make(Params, 0, 4), Param{"a", "1"}) // spare capacity, so that a plain append would share memory
	first := base.With("b", "2")
	second := base.With("b", "3")
	changed := base.With("a", "4")
	if got := ValueOf([]Params{base, first, second, changed}); got != `[{"a":1},{"a":1,"b":2},{"a":1,"b":3},{"a":4}]` {
		t.Error(string(got))
	}
}

func TestAnyValueHasANameFitForAFolder(t *testing.T) {
	safe := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[./ a1-]{0,120}`)).Draw(t, "text")
		for _, v := range []Value{ValueOf(text), ValueOf([]string{text, text}), ValueOf(map[string]string{text: text})} {
			if name := NameOf("k", v); !safe.MatchString(name) || !safe.MatchString(JobID(text, Hash(text))) {
				t.Fatalf("%s is named %q", string(v), name)
			}
		}
	})
}
