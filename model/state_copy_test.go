package model_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
)

// describeAll prints a state for comparison, including its count of requests (such as cancels and retries) and its damaged journal lines.
func describeAll(s *model.State) string {
	return describe(s) + fmt.Sprint(s.UserRequests(), s.Unreadable())
}

// Fold applies an update in place; With returns a new state and must leave the old one unchanged.
func TestWithGivesWhatFoldDoesAndLeavesEarlierStatesAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := model.Update{Plans: []*model.Plan{planOf(1, "a", "b")}} // revision 1, with jobs a and b
		var folded model.State
		folded.Fold(first)
		state := new(model.State).With(first)
		earlier := map[*model.State]string{}
		for i, events := range rapid.SliceOfN(rapid.SliceOfN(anyEvent, 0, 6), 1, 6).Draw(t, "updates") {
			update := model.Update{Events: events}
			// Besides random events, one update brings a damaged line, and the next a revision that replaces job a with c.
			if i == 1 {
				update.Events = append(events, &model.Event{Kind: model.Unreadable, Why: "line 3"})
			}
			if i == 2 {
				update.Plans = []*model.Plan{planOf(2, "b", "c")}
			}
			earlier[state] = describeAll(state)
			state = state.With(update)
			folded.Fold(update)
		}
		if got, want := describeAll(state), describeAll(&folded); got != want {
			t.Fatalf("With gives\n%s\nand Fold gives\n%s", got, want)
		}
		for s, want := range earlier {
			if got := describeAll(s); got != want {
				t.Fatalf("an earlier state was\n%s\nand is now\n%s", want, got)
			}
		}
	})
}
