package demo

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// The demos run at their real pace and mostly sleep, so more of them can run in parallel than there are cores.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // a default, which the command line overrides
	os.Exit(m.Run())
}

// startDemo starts `sweeptui demo` as a new user, with the run directory "d". The demos' sweeps are examples/demo*.yaml.
func startDemo(t *testing.T, args ...string) (*testenv.User, *testenv.Process) {
	t.Parallel()
	u := testenv.NewUser(t)
	return u, u.Start(append([]string{"demo", "--dir", "d"}, args...)...)
}

// tp4_mns8 (tp 4, max-num-seqs 8) has the best TPOT only because its requests queue, so it must be excluded as overloaded.
func TestTheDemoExcludesTheOverloadedConfigWithTheBestTPOT(t *testing.T) {
	u, run := startDemo(t)
	r := run.Wait()
	if r.Code != 0 || !strings.Contains(r.Stdout, "simulated") || !strings.Contains(r.Stdout, "overloaded") {
		t.Fatalf("exit %d\n%s%s", r.Code, r.Stdout, r.Stderr)
	}
	ranking := u.Expect(0, "rank", "d").Stdout
	if !strings.Contains(ranking, "tp4_mns8 is capped by the batch size: 8 running") {
		t.Errorf("tp4_mns8 lacks its diagnosis:\n%s", ranking)
	}
	best := u.Rank("d").Configs[0]
	if best.Metrics["cost_per_m_output"] == 0 || best.Metrics["joules_per_output_token"] == 0 {
		t.Errorf("%s lacks its cost or its energy: %v", best.Name, best.Metrics)
	}
	configs := u.Rank("d", "--by", "tpot.mean", "--all").Configs
	if len(configs) != 12 || configs[0].Name != "tp4_mns8" {
		t.Fatalf("tp4_mns8 does not lead 12 configs on TPOT: %+v", configs)
	}
	byTrials := map[int]int{}
	for _, c := range u.Rank("d").Configs {
		byTrials[len(c.Trials)]++
		wantExcluded := c.Name == "tp4_mns8"
		if (c.Verdict == "excluded") != wantExcluded || slices.Contains(c.Flags, "overloaded") != wantExcluded {
			t.Errorf("%s is %s %v", c.Name, c.Verdict, c.Flags)
		}
	}
	// Several configs tie for the lead, so two of them are remeasured, with three more trials each.
	if byTrials[3] != 10 || byTrials[6] != 2 {
		t.Errorf("configs by their count of trials: %v", byTrials)
	}
}

func TestTheSearchDemoFindsWhichEnvironmentVariableHelps(t *testing.T) {
	u, run := startDemo(t, "--search")
	r := run.Wait()
	if r.Code != 0 {
		t.Fatalf("exit %d\n%s%s", r.Code, r.Stdout, r.Stderr)
	}
	// A search's answer is the load that it settled on. The other loads that it tried have the flag "probe".
	answers := slices.DeleteFunc(u.Rank("d").Configs, func(c testenv.Config) bool { return slices.Contains(c.Flags, "probe") })
	if len(answers) != 4 {
		t.Fatalf("want an answer for each of 4 jobs: %+v", answers)
	}
	for _, c := range answers {
		// Without the overlapping scheduler, no load meets both the limit on TPOT and that on throughput, which gives the flag "slo".
		// The limit on TPOT is 50 ms, with a tolerance of 2%.
		overlaps := c.Params["overlap"] != nil
		if c.Metrics["tpot.mean"] > 51 || slices.Contains(c.Flags, "slo") == overlaps {
			t.Errorf("%s is %s %v, with TPOT %.1f ms and %.0f tokens/s", c.Name, c.Verdict, c.Flags, c.Metrics["tpot.mean"], c.Metrics["output_tps"])
		}
	}
}

func TestTheFaultsDemoCanBeCancelledAndRetried(t *testing.T) {
	const oom, crash, hang = "tp1_mns512", "tp1_mns24", "tp1_mns48" // the jobs with faults; crash fails only once
	u, run := startDemo(t, "--faults", "--detach")
	run.Wait()
	u.Expect(0, "cancel", "d", "tp[24]_*", "tp1_mns8", "tp1_mns16", "tp1_mns32", "tp1_mns64") // the healthy ones
	s := u.Await("d", "two jobs fail", func(s testenv.Status) bool { return s.Count("failed") == 2 })
	if s.Job(oom).Cause != "out of GPU memory" || !strings.Contains(s.Job(crash).Cause, "illegal memory access") {
		t.Errorf("the failures are %+v", s.Failures)
	}
	u.Expect(0, "retry", "d", crash)
	s = u.Await("d", "the retry succeeds", func(s testenv.Status) bool { return s.Job(crash).State == "succeeded" })
	u.Expect(0, "cancel", "d", hang)
	// The sweep asks for three trials, and the job that hangs does so in its second.
	if s.Job(crash).TrialsDone != 3 || s.Job(hang).TrialsDone != 1 {
		t.Errorf("after the retry: %+v", s.Jobs)
	}
}
