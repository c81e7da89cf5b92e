package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// ClusterOptions say how a test cluster differs from the plain one.
type ClusterOptions struct {
	Accounting bool     // slurmdbd and MariaDB, with the account "bench"; they take some seconds to start
	Conf       []string // more lines of slurm.conf
}

// A Cluster is a real Slurm on this host: nodes n1 to n4 with 16 CPUs and 8
// fake GPUs each, in the partitions gpu (the default) and short (10 minutes).
type Cluster struct {
	ClusterOptions
	t   testing.TB
	dir string
	env []string
}

// Slurm starts a cluster for the length of a test, on loopback ports of its own.
func Slurm(t testing.TB, options ClusterOptions) *Cluster {
	t.Helper()
	needs := []string{"slurmctld", "slurmd", "sbatch", "munged"}
	accounting := "0"
	if options.Accounting {
		needs = append(needs, "slurmdbd", "mariadbd")
		accounting = "1"
	}
	for _, program := range needs {
		Need(t, program)
	}
	dir, err := os.MkdirTemp("", "slurm") // a short path, since Unix socket paths have a length limit
	must(t, err)
	c := &Cluster{ClusterOptions: options, t: t, dir: dir}
	// The environment is the tester's, less what would change Slurm's behaviour, plus the RIG_ settings of slurm-cluster.sh.
	const daemonPorts = 12
	c.env = append(slices.DeleteFunc(slices.Clone(startEnv), behaviourVariable.MatchString), "SLURM_CONF="+c.ConfPath(),
		fmt.Sprint("RIG_PORT=", holdPorts(t, daemonPorts)), "RIG_ACCT="+accounting, "RIG_CONF="+strings.Join(options.Conf, "\n"))
	t.Cleanup(func() {
		c.script("down")
		must(t, os.RemoveAll(dir))
	})
	c.Repair() // starts the daemons
	return c
}

// holdPorts returns the first of n consecutive free ports, above those that the kernel and sweeptui hand out.
// It listens on port first+n as a lock on the block, so that other test processes keep out even while a daemon is stopped.
func holdPorts(t testing.TB, n int) int {
	t.Helper()
	const lowestPort, portCount = 61200, 4000
	free := func(port int) bool {
		l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && l.Close() == nil
	}
blocks:
	for _, block := range rand.Perm(portCount / (n + 1)) {
		first := lowestPort + block*(n+1)
		hold, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first+n))
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = hold.Close() })
		for port := first; port < first+n; port++ {
			if !free(port) {
				continue blocks
			}
		}
		return first
	}
	t.Fatal("no free ports for a cluster")
	return 0
}

// ConfPath is the value of SLURM_CONF that leads to the cluster.
func (c *Cluster) ConfPath() string { return filepath.Join(c.dir, "slurm.conf") }

// NewUser returns a user who is logged in to the cluster.
func (c *Cluster) NewUser(t testing.TB) *User {
	t.Helper()
	u := NewUser(t)
	u.Setenv("SLURM_CONF", c.ConfPath())
	return u
}

// Try runs one of Slurm's commands, and returns its output without the space around it.
func (c *Cluster) Try(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	var stderr strings.Builder
	cmd.Dir = c.dir
	cmd.Env = c.env
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w\n%s", cmd.Args, err, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// Run is Try for a command that must succeed. A failure is an error of the test that owns the cluster.
func (c *Cluster) Run(program string, args ...string) string {
	c.t.Helper()
	out, err := c.Try(program, args...)
	if err != nil {
		c.t.Error(err)
	}
	return out
}

// script runs slurm-cluster.sh, which starts ("up") or stops ("down") the daemons.
func (c *Cluster) script(verb string) {
	c.t.Helper()
	_, err := c.Try("bash", filepath.Join(Root(c.t), "runner", "testenv", "slurm-cluster.sh"), verb, c.dir)
	must(c.t, err)
}

// A SlurmJob is a row of squeue.
type SlurmJob struct{ ID, State, Nodes, Name string }

// Alive reports whether the job waits for an allocation or holds one.
func (j SlurmJob) Alive() bool {
	return !slices.Contains([]string{"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED"}, j.State)
}

// Jobs lists all jobs that the controller remembers, ended ones too.
func (c *Cluster) Jobs() (jobs []SlurmJob) {
	c.t.Helper()
	for line := range strings.Lines(c.Run("squeue", "-h", "-t", "all", "-o", "%i|%T|%N|%j")) {
		if f := strings.SplitN(strings.TrimSpace(line), "|", 4); len(f) == 4 {
			jobs = append(jobs, SlurmJob{f[0], f[1], f[2], f[3]})
		}
	}
	return jobs
}

// Job returns the job with an id, or the zero value.
func (c *Cluster) Job(id string) SlurmJob {
	c.t.Helper()
	return find(c.Jobs(), func(j SlurmJob) bool { return j.ID == id })
}

// StopController ends slurmctld, which saves its state first. Jobs go on.
func (c *Cluster) StopController() {
	c.t.Helper()
	pid := c.signalController(syscall.SIGTERM)
	Eventually(c.t, "the controller has stopped", func() bool { return procStrings(fmt.Sprint("/proc/", pid), "cmdline")[0] == "" })
}

// FreezeController makes slurmctld take connections and answer none, until ThawController.
func (c *Cluster) FreezeController() { c.signalController(syscall.SIGSTOP) }

// ThawController lets slurmctld work through the requests that came while it was frozen.
func (c *Cluster) ThawController() { c.signalController(syscall.SIGCONT) }

func (c *Cluster) signalController(sig syscall.Signal) (pid int) {
	c.t.Helper()
	text, err := os.ReadFile(filepath.Join(c.dir, "run", "slurmctld.pid"))
	must(c.t, err)
	pid, err = strconv.Atoi(strings.TrimSpace(string(text)))
	must(c.t, err)
	must(c.t, syscall.Kill(pid, sig))
	return pid
}

// DownNode fails a node, and with it the jobs on it.
func (c *Cluster) DownNode(name string) {
	c.t.Helper()
	c.Run("scontrol", "update", "NodeName="+name, "State=DOWN", "Reason=test")
}

// Repair starts the daemons that are not running, brings nodes back, and waits until all can take jobs.
func (c *Cluster) Repair() {
	c.t.Helper()
	c.script("up")
}
