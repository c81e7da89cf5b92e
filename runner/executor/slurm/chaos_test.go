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

// A chaos injects faults into one run, named "s", on a real Slurm cluster. It remembers the finished trials that it has seen, to
// check that no fault loses or repeats one. The run's jobs are n1, n2, ...
type chaos struct {
	*clusterUser
	rng  *rand.Rand
	seen map[string][]float64 // the mean E2E of each config's trials
}

// A fault is one kind of failure to inject. inject reports false if there was nothing to harm, such as no running job.
type fault struct {
	name   string
	inject func(*chaos) bool
}

var faults = []fault{
	{"supervisor killed", (*chaos).killSupervisor},
	{"supervisor killed at an sbatch", (*chaos).killAtSbatch},
	{"two supervisors started at once", (*chaos).startTwoSupervisors},
	{"controller frozen", (*chaos).freeze},
	{"controller restarted", (*chaos).restart},
	{"node downed", (*chaos).downNode},
	{"job cancelled from outside", (*chaos).scancel},
	{"both job processes killed", (*chaos).killJobProcesses},
}

// TestChaos runs sweeps until they have suffered all the faults. The seed fixes
// the faults' order and pauses; where in a run each lands is up to the machine.
func TestChaos(t *testing.T) {
	withAndWithoutAccounting(t, []string{"MessageTimeout=3", "MinJobAge=86400"}, func(t *testing.T, cluster *testenv.Cluster) {
		rng := rand.New(rand.NewPCG(*chaosSeed, 0))
		var todo []fault
		for i := range *chaosFaults {
			todo = append(todo, faults[i%len(faults)])
		}
		rng.Shuffle(len(todo), func(i, j int) { todo[i], todo[j] = todo[j], todo[i] })
		injected := map[string]int{} // how often each fault was injected
		sweeps := 0
		for ran := true; ran && len(todo) > 0 && !t.Failed(); sweeps++ {
			ran = false // stays false, and ends the loop, if -run excludes the subtest
			t.Run(fmt.Sprint("sweep", sweeps+1), func(t *testing.T) {
				ran = true
				c := &chaos{logIn(t, cluster), rng, map[string][]float64{}}
				c.begin()
				for len(todo) > 0 && c.Status("s").State != "succeeded" {
					time.Sleep(c.randomUpTo(1500 * time.Millisecond))
					f := todo[0]
					if f.inject(c) {
						injected[f.name]++
						todo = todo[1:]
					}
					c.checkTrials()
					c.Run("retry", "s") // restarts any job that scancel has ended
				}
				c.finish()
			})
		}
		// Removing a run ends it, so each removal gets a run of its own. They alternate between moving and deleting.
		for i := range max(2, *chaosFaults/8) {
			t.Run(fmt.Sprint("removal", i+1), func(t *testing.T) {
				c := &chaos{logIn(t, cluster), rng, map[string][]float64{}}
				c.begin()
				c.removeRun(i%2 == 0)
			})
		}
		t.Logf("seed %d: %d sweeps, %d allocations, %d trials; faults: %v", *chaosSeed, sweeps, len(cluster.Jobs()), sweeps*chaosJobs*trialsPerJob, injected)
	})
}

func (c *chaos) randomUpTo(d time.Duration) time.Duration {
	return time.Duration(c.rng.Int64N(int64(d)))
}

// begin starts the run. Its jobs append to the file "starts" as their server starts, and to "stops" as server.stop runs.
func (c *chaos) begin() {
	// This sbatch kills its parent, the supervisor, before or after it submits, if the file kill-before or kill-after exists.
	c.wrapCommand("sbatch", `
if rm kill-before 2>/dev/null; then kill -KILL $PPID; exit 1; fi
"$real" "$@"; code=$?
if rm kill-after 2>/dev/null; then kill -KILL $PPID; fi
exit $code`)
	text := withStopLog(sweepYAML(chaosJobs, "", "max-parallel: 3", "retries: 100"))
	c.startRun(strings.Replace(text, "--speed 20", "--speed 0.5 --load-time 0s", 1)) // slow enough for faults to land in trials
}

// finish retries jobs until the run succeeds, and checks that nothing was lost, left running or submitted twice.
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
	submitted := map[string]bool{} // by Slurm's job name, which is unique to an attempt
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
		lostOrChanged := len(now) < len(before) || !slices.Equal(now[:len(before)], before)
		repeated := len(slices.Compact(slices.Clone(now))) != len(now)
		if len(now) > trialsPerJob || lostOrChanged || repeated {
			c.t.Fatalf("%s had the trials %v, and now has %v", name, before, now)
		}
		if now != nil {
			c.seen[name] = now
		}
	}
}

func (c *chaos) killSupervisor() bool {
	alive := len(c.loginNodeProcesses()) > 0
	c.killLoginNodeProcesses()
	time.Sleep(c.randomUpTo(time.Second))
	return alive
}

// killAtSbatch has the next sbatch kill the supervisor, and reports whether that happened within five seconds.
func (c *chaos) killAtSbatch() bool {
	trap := c.Write([]string{"kill-before", "kill-after"}[c.rng.IntN(2)], "")
	for deadline := time.Now().Add(5 * time.Second); c.exists(trap) && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	return os.Remove(trap) != nil // sbatch removes the file when it kills
}

func (c *chaos) startTwoSupervisors() bool {
	c.killLoginNodeProcesses()
	c.Start("supervise", c.Path("runs/s"))
	c.Start("supervise", c.Path("runs/s"))
	return c.Status("s").State == "running"
}

func (c *chaos) freeze() bool {
	c.cluster.FreezeController()
	time.Sleep(c.randomUpTo(6 * time.Second)) // half of these pauses outlast MessageTimeout
	c.cluster.ThawController()
	return true
}

func (c *chaos) restart() bool {
	c.cluster.StopController()
	time.Sleep(c.randomUpTo(4 * time.Second))
	c.cluster.Repair()
	return true
}

// victim picks at random one of the run's Slurm jobs that is in one of the states.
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
		time.Sleep(c.randomUpTo(2 * time.Second))
		c.cluster.Repair()
	}
	return found
}

func (c *chaos) killJobProcesses() bool {
	job, found := c.victim("RUNNING")
	return found && c.killBothProcesses(job.ID)
}

// removeRun moves or deletes the run at a random moment, in half of the cases after killing its supervisor.
// Independently, in half of the cases it kills both sweeptui processes of a job before they can notice.
func (c *chaos) removeRun(move bool) {
	testenv.Eventually(c.t, "a server starts", func() bool { return c.Read("starts") != "" })
	time.Sleep(c.randomUpTo(3 * time.Second))
	unsupervised := c.rng.IntN(2) == 0
	if unsupervised {
		c.killLoginNodeProcesses()
	}
	jobs := c.jobLister() // lists the run's Slurm jobs even once its directory is gone
	doomed, found := c.victim("RUNNING")
	kill := c.rng.IntN(2) == 0
	if move {
		c.moveRun()
	} else {
		// Deleting fails if a job writes a new file meanwhile, so try until it works.
		testenv.Eventually(c.t, "the run is deleted", func() bool { return os.RemoveAll(c.Path("runs/s")) == nil })
	}
	if found && kill {
		c.killBothProcesses(doomed.ID)
	}
	if unsupervised {
		// The run's environment variables are saved outside its directory. With no supervisor, and perhaps no job running,
		// nothing deletes them until the user's next run.
		c.Write("next.yaml", sweepYAML(1, ""))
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
