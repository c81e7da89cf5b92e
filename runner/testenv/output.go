package testenv

import (
	"encoding/json"
	"slices"
)

// Status is the output of `status --json`. Like Ranking it is declared apart
// from the product's types, so that a renamed field fails a test.
type Status struct {
	Name, State string
	Supervisor  struct {
		Host string
		PID  int
	}
	Jobs     []JobStatus
	Failures []struct {
		Cause string
		Jobs  []string
	}
}

// A JobStatus is one job of a Status.
type JobStatus struct {
	Name, Group, State, Cause string
	Attempts                  int
	SchedulerID               string  `json:"scheduler_id"`
	TrialsDone                int     `json:"trials_done"`
	TrialsPlanned             int     `json:"trials_planned"`
	RunSeconds                float64 `json:"run_seconds"`
	GPUSeconds                float64 `json:"gpu_seconds"`
}

// Job returns the named job, or the zero value.
func (s Status) Job(name string) JobStatus {
	return find(s.Jobs, func(j JobStatus) bool { return j.Name == name })
}

// Count returns how many jobs are in a state.
func (s Status) Count(state string) int {
	n := 0
	for _, j := range s.Jobs {
		if j.State == state {
			n++
		}
	}
	return n
}

// Ranking is the output of `rank --json`.
type Ranking struct {
	By      string
	Configs []Config
}

// A Config is one row of a Ranking.
type Config struct {
	Name, Workload, Verdict string
	Params                  map[string]any
	Rank                    int // 0 if excluded
	Flags                   []string
	Pooled                  bool // false if its percentiles are only means of the trials' percentiles
	Frontier                bool // it is on the frontier
	Metrics                 map[string]float64
	Trials                  []Trial
}

// A Trial is one trial of a Config, and the output of `bench --json`.
type Trial struct {
	Valid             bool
	Completed, Failed int
	Metrics           map[string]float64
}

// Config returns the named config, or the zero value.
func (r Ranking) Config(name string) Config {
	return find(r.Configs, func(c Config) bool { return c.Name == name })
}

func find[T any](list []T, match func(T) bool) (found T) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return found
}

// JSON runs sweeptui with args, as a test's user. It requires success, and decodes the output into v.
func (u *User) JSON(v any, args ...string) {
	u.t.Helper()
	out := u.Expect(0, args...).Stdout
	if err := json.Unmarshal([]byte(out), v); err != nil {
		u.t.Fatalf("sweeptui %v: %v\n%s", args, err, out)
	}
}

// Status runs `status RUN --json`.
func (u *User) Status(run string) (s Status) {
	u.t.Helper()
	u.JSON(&s, "status", run, "--json")
	return s
}

// Await polls a run's status until cond holds, and returns that status.
func (u *User) Await(run, what string, cond func(Status) bool) (s Status) {
	u.t.Helper()
	holds := func() bool {
		s = u.Status(run)
		return cond(s)
	}
	if !await(Patience, holds) {
		u.t.Fatalf("waited %v for this in vain: %s\n%+v", Patience, what, s)
	}
	return s
}

// Rank runs `rank --json` with the given paths and flags.
func (u *User) Rank(args ...string) (r Ranking) {
	u.t.Helper()
	u.JSON(&r, append([]string{"rank", "--json"}, args...)...)
	return r
}
