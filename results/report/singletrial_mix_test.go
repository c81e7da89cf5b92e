package report

import (
	"strings"
	"testing"

	"sweeptui/model"
)

func TestASingleTrialNamesAClassThatGotNoRequest(t *testing.T) {
	trial := model.Trial{Breakdown: &model.Breakdown{Classes: []model.RequestGroup{{Name: "chat", Completed: 5}}}}
	got := TrialWarnings(trial, model.Load{Mix: []model.Class{{Name: "chat"}, {Name: "rare"}}})
	if len(got) != 1 || !strings.Contains(got[0], "class rare got no request") {
		t.Errorf("got %q", got)
	}
}
