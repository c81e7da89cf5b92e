package slurm_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/runner/testenv"
)

var (
	chaosFaults = flag.Int("chaos.faults", 16, "faults for each cluster to suffer")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "seed of their order and timing")
)

const chaosJobs = 8

// A chaos does harm to one run, and remembers the trials that it has seen finished.
type chaos struct {
	*login
	rng  *rand.Rand
	seen map[string][]float64 // the mean E2E of each config's trials
}

// A fault reports whether it found something to strike.
type fault struct {
	name   string
	strike func(*chaos) bool
}

var faults = []fault{
	{"supervisor killed", (*chaos).killSupervisor},
	{"supervisor killed at an sbatch", (*chaos).killAtSbatch},
	{"two supervisors started at once", (*chaos).startTwo},
	{"controller frozen", (*chaos).freeze},
	{"controller restarted", (*chaos).restart},
	{"node downed", (*chaos).downNode},
	{"job cancelled from outside", (*chaos).scancel},
	{"both job processes killed", (*chaos).killJobProcesses},
}

// TestChaos runs sweeps until they have suffered all the faults. The seed fixes
// the faults' order and pauses; where in a run each lands is up to the machine.
func TestChaos(t *testing.T) {
	onBothSites(t, []string{"MessageTimeout=3", "MinJobAge=86400"}, func(t *testing.T, cluster *testenv.Cluster) {
		rng := rand.New(rand.NewPCG(*chaosSeed, 0))
		var todo []fault
		for i := range *chaosFaults {
			todo = append(todo, faults[i%len(faults)])
		}
		rng.Shuffle(len(todo), func(i, j int) { todo[i], todo[j] = todo[j], todo[i] })
		struck, sweeps := map[string]int{}, 0
		for ran := true; ran && len(todo) > 0 && !t.Failed(); sweeps++ {
			ran = false // as it stays if -run leaves the sweeps out
			t.Run(fmt.Sprint("sweep", sweeps+1), func(t *testing.T) {
				ran = true
				c := &chaos{logIn(t, cluster), rng, map[string][]float64{}}
				c.begin()
				for len(todo) > 0 && c.Status("s").State != "succeeded" {
					time.Sleep(c.upTo(1500 * time.Millisecond))
					if f := todo[0]; f.strike(c) {
						struck[f.name]++
						todo = todo[1:]
					}
					c.checkTrials()
					c.Run("retry", "s") // of what was cancelled from outside, if anything
				}
				c.finish()
			})
		}
		for i := range max(2, *chaosFaults/8) {
			t.Run(fmt.Sprint("removal", i+1), func(t *testing.T) {
				c := &chaos{logIn(t, cluster), rng, map[string][]float64{}}
				c.begin()
				c.removeRun(i%2 == 0)
			})
		}
		t.Logf("seed %d: %d sweeps, %d allocations, %d trials; faults: %v", *chaosSeed, sweeps, len(cluster.Jobs()), sweeps*chaosJobs*trials, struck)
	})
}

func (c *chaos) upTo(d time.Duration) time.Duration { return time.Duration(c.rng.Int64N(int64(d))) }

func (c *chaos) begin() {
	// The wrapper is the supervisor's child, and kills it when told to.
	c.wrap("sbatch", `
if rm kill-before 2>/dev/null; then kill -KILL $PPID; exit 1; fi
"$real" "$@"; code=$?
if rm kill-after 2>/dev/null; then kill -KILL $PPID; fi
exit $code`)
	text := withStop(sweep(chaosJobs, "", "max-parallel: 3", "retries: 100"))
	c.submit(strings.Replace(text, "--speed 20", "--speed 0.5 --load-time 0s", 1))
}

func (c *chaos) finish() {
	testenv.Eventually(c.t, "the run ends well", func() bool {
		s := c.Status("s")
		for _, j := range s.Jobs {
			switch j.State {
			case "failed":
				if !strings.Contains(j.Cause, "killed") {
					c.t.Fatalf("%s failed: %s", j.Name, j.Cause)
				}
				c.Run("retry", "s", j.Name)
			case "cancelled":
				c.Run("retry", "s", j.Name)
			}
		}
		return s.State == "succeeded"
	})
	c.wantSuccess(chaosJobs)
	c.checkTrials()
	c.wantNothingLeft(c.jobs)
	submitted := map[string]bool{}
	for _, j := range c.jobs() {
		if submitted[j.Name] {
			c.t.Errorf("%s was submitted twice", j.Name)
		}
		submitted[j.Name] = true
	}
}

// checkTrials fails if a trial that was once finished has gone or changed, or is there twice.
func (c *chaos) checkTrials() {
	var ranking testenv.Ranking
	if r := c.Run("rank", "s", "--json"); r.Code == 0 || len(c.seen) > 0 {
		ranking = c.Rank("s")
	}
	for n := 1; n <= chaosJobs; n++ {
		name := fmt.Sprint("n", n)
		var now []float64
		for _, trial := range ranking.Config(name).Trials {
			now = append(now, trial.Metrics["e2e.mean"])
		}
		before := c.seen[name]
		if len(now) > trials || len(now) < len(before) || !slices.Equal(now[:len(before)], before) || len(slices.Compact(slices.Clone(now))) != len(now) {
			c.t.Fatalf("%s had the trials %v, and now has %v", name, before, now)
		}
		if now != nil {
			c.seen[name] = now
		}
	}
}

func (c *chaos) killSupervisor() bool {
	alive := len(c.loginSide()) > 0
	c.killLoginSide()
	time.Sleep(c.upTo(time.Second))
	return alive
}

func (c *chaos) killAtSbatch() bool {
	trap := c.Write([]string{"kill-before", "kill-after"}[c.rng.IntN(2)], "")
	for deadline := time.Now().Add(5 * time.Second); c.exists(trap) && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	return os.Remove(trap) != nil
}

func (c *chaos) startTwo() bool {
	c.killLoginSide()
	c.Start("supervise", c.Path("runs/s"))
	c.Start("supervise", c.Path("runs/s"))
	return c.Status("s").State == "running"
}

func (c *chaos) freeze() bool {
	c.cluster.FreezeController()
	time.Sleep(c.upTo(6 * time.Second)) // half of them outlast a command's patience
	c.cluster.ThawController()
	return true
}

func (c *chaos) restart() bool {
	c.cluster.StopController()
	time.Sleep(c.upTo(4 * time.Second))
	c.cluster.Repair()
	return true
}

func (c *chaos) victim(states ...string) (testenv.SlurmJob, bool) {
	jobs := slices.DeleteFunc(c.jobs(), func(j testenv.SlurmJob) bool { return !slices.Contains(states, j.State) })
	pick := c.rng.Uint()
	if len(jobs) == 0 {
		return testenv.SlurmJob{}, false
	}
	return jobs[pick%uint(len(jobs))], true
}

func (c *chaos) downNode() bool {
	job, found := c.victim("RUNNING")
	if found {
		c.cluster.DownNode(job.Nodes)
		time.Sleep(c.upTo(2 * time.Second))
		c.cluster.Repair()
	}
	return found
}

func (c *chaos) killJobProcesses() bool {
	job, found := c.victim("RUNNING")
	return found && c.killBothProcesses(job.ID)
}

// removeRun moves or deletes the run at a random moment, in half of the cases after killing its supervisor.
// In half, too, it kills both processes of a job before they can notice.
func (c *chaos) removeRun(move bool) {
	testenv.Eventually(c.t, "a server starts", func() bool { return c.Read("starts") != "" })
	time.Sleep(c.upTo(3 * time.Second))
	unsupervised := c.rng.IntN(2) == 0
	if unsupervised {
		c.killLoginSide()
	}
	jobs := c.jobsLater()
	doomed, found := c.victim("RUNNING")
	kill := c.rng.IntN(2) == 0
	if move {
		c.moveRun()
	} else {
		// As with rm, a job that writes meanwhile can leave a directory that was not empty in time.
		testenv.Eventually(c.t, "the run is deleted", func() bool { return os.RemoveAll(c.Path("runs/s")) == nil })
	}
	if found && kill {
		c.killBothProcesses(doomed.ID)
	}
	if unsupervised {
		// Between two jobs, no process of the run is there to notice. The user's next run removes its environment.
		c.Write("next.yaml", sweep(1, ""))
		c.Expect(0, "run", "next.yaml", "--executor", "local", "--dir", "runs/next")
	}
	c.wantNothingLeft(jobs)
}

func (c *chaos) scancel() bool {
	job, found := c.victim("RUNNING", "PENDING")
	if found {
		c.cluster.Run("scancel", job.ID)
	}
	return found
}
