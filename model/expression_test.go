package model

import (
	"fmt"
	"strings"
	"testing"
)

var someValues = Value(`{"tp": 2, "version": 1.10, "max-seqs": 8, "kv": "fp8", "none": null, "shape": {"pp": 3}, "list": [1, "a"]}`).Fields()

func TestExpressionsGiveTheirValues(t *testing.T) {
	for source, want := range map[string]Value{
		"version": "1.10", " matrix.version ": "1.10", "version * 2": "2.2", "shape.pp": "3", "shape.absent": "", "none.pp": "",
		"1.125 * tp": "2.25", "0.1 * 3": "0.3", "7 / tp": "3.5", "2 ** 20": "1048576", "matrix.max-seqs / tp": "4", "tp-1": "1",
		`kv + "-x"`: `"fp8-x"`, `'max-seqs matrix.tp'`: `"max-seqs matrix.tp"`, "list[1]": `"a"`, "[tp, null]": "[2,null]",
		"none ? 1 : 2": "2", "not none && tp > 1": "true", "none ?? 5": "5", "none == null": "true", "let n = tp * 2; n + 1": "5",
		"tp in [1, 2]": "true", "map(filter(1..4, # % 2 == 0), # * tp)": "[4,8]", "max(tp, 3) + len(list)": "5", "reduce(1..4, #acc + #)": "10",
		"{a: tp}.a": "2", "sum(1..25000)": "312512500", "upper(kv) + 'x'": `"FP8x"`, "sortBy([2, 1], #)[0]": "1",
	} {
		if got, err := Evaluate(source, someValues); got != want || err != nil {
			t.Errorf("%s is %s (%v), want %s", source, string(got), err, string(want))
		}
	}
}

func TestBadExpressionsSayWhy(t *testing.T) {
	// Each list holds the previous one twice, so z59 has 2^60 items but takes almost no memory to build.
	doublings := "let z0 = [a, a]; "
	for i := range 59 {
		doublings += fmt.Sprintf("let z%d = [z%d, z%[2]d]; ", i+1, i)
	}
	for source, want := range map[string]string{
		"tpp + 1": `did you mean "tp"?`, "max-seqs +": "in ${{ max-seqs + }}", "tp / 0": "finite", "kv * 2": "invalid operation",
		"none + 1": "invalid operation", "now()": "cannot call", "$env": "unknown name", "": "in ${{  }}",
		"reduce(1..60, [#acc, #acc], [1])": "a million values", "string(reduce(1..60, ({a: #acc, b: #acc}), 1))": "a million values",
		"let a = [1, 1]; " + doublings + "z59 == z59": "a million values", "let a = 1..9999; toJSON(map(a, a))": "a million values",
		"let a = 1..9999; all(a, all(a, all(a, # > 0)))": "a million values",
	} {
		if got, err := Evaluate(source, someValues); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s gives %s and %v, want %q", source, string(got), err, want)
		}
	}
}
