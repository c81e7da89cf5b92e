package model

import (
	"encoding/json"
	"testing"
)

// Old journals give the reason for a retry as a sentence in "why"; new ones give a code in "reason".
func TestRetriesHaveTheSameCauseInOldAndNewJournals(t *testing.T) {
	for _, c := range []struct {
		old, now string
		want     RetryCause
	}{
		{`{"why":"asked for"}`, `{"reason":"user"}`, RetryCause{Reason: RetryByUser}},
		{`{"why":"the sweep was edited"}`, `{"reason":"edited"}`, RetryCause{Reason: RetryEdited}},
		{`{"why":"automatic retry"}`, `{"reason":"interrupted"}`, RetryCause{Reason: RetryInterrupted}},
		{`{"why":"to settle an open verdict"}`, `{"reason":"open-verdict"}`, RetryCause{Reason: RetryOpenVerdict}},
		{`{"why":"more trials, as of revision 2 and request 13"}`, `{"reason":"more-trials","revision":2,"requests":13}`, RetryCause{RetryMoreTrials, 2, 13}},
	} {
		for _, line := range []string{c.old, c.now} {
			var attempt Attempt
			if err := json.Unmarshal([]byte(line), &attempt.Retry); err != nil {
				t.Fatal(err)
			}
			if got := attempt.RetryCause(); got != c.want || got.Reason.Sentence() == "" {
				t.Errorf("%s gives %+v, want %+v", line, got, c.want)
			}
		}
	}
}
