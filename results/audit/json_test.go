package audit

import (
	"bytes"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// Round trips through both formats are tested in package export.

// StartsAsWritten selects the fast way to read an audit. Only this test would notice if it stopped matching.
func TestAnAuditStartsAsItsReaderExpects(t *testing.T) {
	var out bytes.Buffer
	if err := WriteJSON(&out, &model.Results{}, rank.Options{}); err != nil || !StartsAsWritten(out.Bytes()) {
		t.Errorf("%v: %.60q", err, out.Bytes())
	}
}

func TestAWrongValueIsNamedByItsKey(t *testing.T) {
	for config, want := range map[string]string{
		`{"gpus": 1.5}`:                      "gpus cannot be 1.5",
		`{"trials": [{"completed": "all"}]}`: "completed cannot be a JSON string",
		`{"trials": {}}`:                     "trials cannot be a JSON object",
		`{"params": [4]}`:                    "settings must be a JSON object",
		`{"metrics": {"ttft_ms": 3}}`:        "metrics: ttft_ms must be a JSON object",
		`{"whole_metrics": {"rps": "many"}}`: "rps is not a number",
		`{"slo": ["soon"]}`:                  `slo: limit "soon"`,
	} {
		_, err := ReadJSON([]byte(`{"schema": "`+Schema+`", "configs": {"tp4": `+config+`}}`), nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", config, err, want)
		}
	}
}
