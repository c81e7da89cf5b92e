package rank

import (
	"testing"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/results/stats/statstest"
)

// Expected rows are written as name, verdict and flags, such as "slow excluded slo". A Request has 100 output tokens.

// configWithMix makes a config of 1,000 requests in 100 s. Every fiftieth is of the class "rare", and is passed to change.
func configWithMix(name string, change func(rare *model.Sample)) model.Config {
	r := statstest.Recording(1000, func(i int) model.Sample {
		s := statstest.Request(100, 10)
		s.Class = "usual"
		if i%50 == 0 {
			s.Class = "rare"
			change(&s)
		}
		return s
	})
	return with(configWithSamples(name, r), func(c *model.Config) { c.Breakdown = stats.BreakDown([]model.Recording{r}) })
}

func TestASmallClassCannotHideAmongTheRest(t *testing.T) {
	first := true
	configs := []model.Config{
		configWithMix("sound", func(*model.Sample) {}),
		configWithMix("slow", func(s *model.Sample) { s.E2E = 5000 }),
		configWithMix("short", func(s *model.Sample) { // meets the limit only because its replies are cut short
			s.Output = 10
			s.E2E = 190
		}),
		configWithMix("failing", func(s *model.Sample) {
			if first {
				s.Error = "refused"
			}
			first = false
		}),
	}
	r := ranked(t, Options{By: ttft, SLO: limits(t, "e2e.mean <= 2s", "rare: e2e.mean <= 2s")}, configs...)
	wantRows(t, r, "sound best", "slow excluded slo", "short excluded slo", "failing excluded errors")

	r = ranked(t, Options{By: ttft, SLO: limits(t, "rare: ttft.p99 <= 2s")}, configs[0])
	wantText(t, r.Groups[0].Rows[0].Reasons(), "it needs 100 requests, and has 20")

	// Every request takes 1.09 s, so the 20 rare ones miss their limit, and the other 980 in 100 s count as goodput.
	r = ranked(t, Options{By: model.Goodput, All: true, SLO: limits(t, "rare: e2e.mean <= 1s")}, configs[0])
	statstest.WantFigures(t, r.Groups[0].Rows[0].Metrics(), statstest.Figures{model.Goodput: 9.8})
	classes := r.Groups[0].Rows[0].Config.Breakdown
	statstest.WantFigures(t, classes.Class("usual").Metrics, statstest.Figures{model.Goodput: 9.8})
	statstest.WantFigures(t, classes.Class("rare").Metrics, statstest.Figures{model.Goodput: 0})
	if untouched := configs[0].Breakdown.Class("usual"); untouched.Metrics != configs[0].Trials[0].Breakdown.Class("usual").Metrics {
		t.Errorf("ranking changed the config's own figures to %v", untouched.Metrics)
	}
}

// configWithConversations makes a config of 1,000 requests, in conversations of two turns. Each request is passed to change.
func configWithConversations(name string, ttft float64, change func(*model.Sample)) model.Config {
	r := statstest.Recording(1000, func(i int) model.Sample {
		s := statstest.Request(ttft, 10)
		s.Turn = i%2 + 1
		s.Conversation = i/2 + 1
		s.Input = 100 + i%2*200 // the second turn adds the first one's reply and a new question, of 100 tokens each
		change(&s)
		return s
	})
	return with(configWithSamples(name, r), func(c *model.Config) {
		c.Breakdown = c.Trials[0].Breakdown
		c.WorkloadSpec.ISL = 100
	})
}

// A history is the earlier turns, which a prompt repeats. If a server's replies lack text, its histories are shorter, which is less work.
func TestSmallerHistoriesDoNotWin(t *testing.T) {
	sound := configWithConversations("sound", 100, func(*model.Sample) {})
	wordy := configWithConversations("wordy", 200, func(s *model.Sample) { s.Input += 300 * (s.Turn - 1) }) // longer histories must not get "sound" excluded
	blank := configWithConversations("blank", 50, func(s *model.Sample) { s.Input = 100 * s.Turn })
	// The verdict "single" says that one trial is too few to judge by, and the flag "tokens" that the token counts fall short.
	wantRows(t, ranked(t, Options{By: ttft}, blank, sound, wordy), "sound best", "wordy single", "blank excluded tokens")

	short := configWithConversations("short", 50, func(s *model.Sample) { s.Output /= 2 })
	r := ranked(t, Options{By: ttft, SLO: limits(t, "later_ttft.mean <= 1s")}, short)
	wantText(t, r.Groups[0].Rows[0].Reasons(), "is not met on replies of 50")
}

// Outgrown counts the conversations that ended early, at the server's limit on context.
func TestAShortContextDoesNotWin(t *testing.T) {
	cut := with(configWithValues("cut", ttft, 50), func(c *model.Config) { c.Trials[0].Outgrown = 10 })
	wantRows(t, ranked(t, Options{By: ttft}, cut, configWithValues("whole", ttft, 100)), "whole best", "cut excluded context")
	wantRows(t, ranked(t, Options{By: ttft}, cut), "cut best context") // without a rival, the flag is only a warning
}

func TestAShortContextDoesNotWinOverAJobOfTheSameNameInAnotherRun(t *testing.T) {
	before := with(configWithValues("before", ttft, 100), func(c *model.Config) {
		c.Job = "tp1"
		c.Source = "monday"
	})
	after := with(configWithValues("after", ttft, 50), func(c *model.Config) {
		c.Job = "tp1"
		c.Source = "tuesday"
		c.Trials[0].Outgrown = 10
	})
	wantRows(t, ranked(t, Options{By: ttft}, before, after), "before best", "after excluded context")
}

// configEndingAfter makes a config of 2,000 requests, whose conversations end after so many turns. Each turn adds 200 tokens and 1 ms.
func configEndingAfter(name string, turns int, change func(*model.Recording)) model.Config {
	r := statstest.Recording(2000, func(i int) model.Sample {
		turn := i%turns + 1
		s := statstest.Request(float64(turn), 10)
		s.Turn = turn
		s.Conversation = i/turns + 1
		s.Input = 200*turn - 100
		return s
	})
	change(&r)
	return with(configWithSamples(name, r), func(c *model.Config) { c.Breakdown = c.Trials[0].Breakdown })
}

func TestSkippingTheLongestPromptsDoesNotWin(t *testing.T) {
	outgrown := func(name string, turns int) model.Config {
		return configEndingAfter(name, turns, func(r *model.Recording) { r.Outgrown = len(r.Samples) / turns })
	}
	whole := configEndingAfter("whole", 400, func(*model.Recording) {})
	// One ending in 200 requests is within the share of failures that is tolerated, and still halves the prompts.
	failing := configEndingAfter("failing", 200, func(r *model.Recording) {
		for i := 199; i < len(r.Samples); i += 200 {
			r.Samples[i].Error = "out of memory"
		}
	})
	wantRows(t, ranked(t, Options{By: ttft}, failing, whole), "whole best", "failing excluded context")
	wantRows(t, ranked(t, Options{By: ttft}, outgrown("cut", 200), whole), "whole best", "cut excluded context")
	wantRows(t, ranked(t, Options{By: ttft}, outgrown("six", 6), outgrown("nine", 9)), "nine best context", "six excluded context")
	wantRows(t, ranked(t, Options{By: ttft}, outgrown("a", 190), outgrown("b", 200)), "a best context", "b single context")
}

func TestUsersWhoseLoadNeverSettledMeetNoLimit(t *testing.T) {
	reasons := func(concurrency, users, requests int, fullLoadTo, growth float64) string {
		r := statstest.Recording(requests, func(i int) model.Sample {
			s := statstest.Request(100+growth*float64(i), 10)
			s.Turn = 1
			s.Opening = i < users
			return s
		})
		r.Streams = users
		r.FullLoad = &model.Period{To: fullLoadTo}
		c := with(configWithSamples("a", r), func(c *model.Config) {
			c.Concurrency = concurrency
			c.Breakdown = c.Trials[0].Breakdown
		})
		return ranked(t, Options{By: ttft, SLO: limits(t, "ttft.mean <= 10s")}, c).Groups[0].Rows[0].Reasons()
	}
	wantText(t, reasons(800, 40, 400, 100, 0), "only 40 of its 800 users sent a request")
	wantText(t, reasons(40, 40, 60, 0, 0), "before its users' load had settled")
	wantText(t, reasons(40, 40, 100, 0, 15), "before its users' load had settled")
	for _, fullLoadTo := range []float64{0, 100} {
		if got := reasons(40, 40, 400, fullLoadTo, 0); got != "" {
			t.Errorf("users who each sent ten requests, without a growing queue: %s", got)
		}
	}
}

func TestASearchNamesNoAnswerThatFewOfItsUsersTookPartIn(t *testing.T) {
	configs := probes(t, "tpot.mean <= 50", 4, 8, 12)
	configs[1].Trials[0].Users = 2
	wantText(t, Searches(configs, 0)[0].Sentence(), "No proven answer: the search ended at concurrency 8, where tpot.mean <= 50ms is not yet met: only 2 of its 8 users")
}
