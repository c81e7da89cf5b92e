package slurm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/executor"
	_ "sweeptui/runner/testenv/seeded"
)

// TestRequest checks the sbatch options for a job, given the sweep's Slurm settings, the job's resources, and scontrol's output.
// A job that states no CPUs gets the same share of a node's CPUs as of its GPUs, on the kind of node where that is least. Without
// GPUs it gets 4, or all that the node has if that is fewer.
func TestRequest(t *testing.T) {
	const partitions = "PartitionName=cpu Default=NO\nPartitionName=gpu AllowQos=ALL Default=YES DefaultTime=NONE\n"
	const nodes = "NodeName=c CPUTot=2 Gres=(null) ThreadsPerCore=1 Partitions=cpu\n" +
		"NodeName=h CPUEfctv=128 CPUTot=128 Gres=gpu:h100:8(S:0-1),nvme:2 ThreadsPerCore=2 Partitions=gpu\n" +
		"NodeName=a CPUEfctv=48 CPUTot=48 Gres=gpu:a100:2(S:0),gpu:1g.10gb:2(S:1) ThreadsPerCore=2 Partitions=other,gpu\n" +
		"NodeName=s CPUEfctv=120 CPUTot=128 Gres=gpu:8 CoreSpecCount=4 ThreadsPerCore=2 Partitions=reserving\n" +
		"NodeName=n CPUEfctv=192 CPUTot=192 Gres=npu:8 OS=Linux 6.1 #1 SMP ThreadsPerCore=1 Partitions=npu\n"
	for _, c := range []struct {
		settings model.Slurm
		need     model.Resources
		want     string
	}{
		{model.Slurm{}, model.Resources{}, "--cpus-per-task=4"},
		{model.Slurm{Partition: "cpu"}, model.Resources{}, "--partition=cpu --cpus-per-task=2"},
		{model.Slurm{Args: []string{"--exclusive"}}, model.Resources{}, "--exclusive"},
		{model.Slurm{Args: []string{"--gres=gpu:h100:8"}}, model.Resources{}, "--cpus-per-task=128 --gres=gpu:h100:8"},
		{model.Slurm{Args: []string{"--ntasks-per-node=8"}}, model.Resources{GPUs: 8}, "--cpus-per-task=16 --ntasks-per-node=8 --gres=gpu:8"},
		{model.Slurm{Partition: "reserving"}, model.Resources{GPUs: 8}, "--partition=reserving --cpus-per-task=120 --gres=gpu:8"},
		{model.Slurm{}, model.Resources{GPUs: 1, Timeout: 61 * time.Second}, "--cpus-per-task=12 --time=2 --gres=gpu:1"},
		{model.Slurm{}, model.Resources{GPUs: 8, Memory: "0"}, "--cpus-per-task=128 --mem=0 --gres=gpu:8"},
		{model.Slurm{Account: "a", QOS: "q"}, model.Resources{GPUs: 2, CPUs: 3}, "--account=a --qos=q --cpus-per-task=3 --gres=gpu:2"},
		{model.Slurm{Partition: "typo"}, model.Resources{GPUs: 2}, "--partition=typo --gres=gpu:2"},
		{model.Slurm{Args: []string{"-pnpu", "--gres", "npu:4"}}, model.Resources{GPUs: 4}, "--cpus-per-task=96 -pnpu --gres npu:4"},
		{model.Slurm{Args: []string{"--gres=nvme:1", "--cpus-per-gpu=4"}}, model.Resources{GPUs: 4}, "--gres=nvme:1 --cpus-per-gpu=4 --gres=gpu:4,nvme:1"},
		{model.Slurm{Args: []string{"--gpus-per-node=h100:4", "-c", "8"}}, model.Resources{GPUs: 4}, "--gpus-per-node=h100:4 -c 8"},
	} {
		e := New(c.settings, time.Now())
		e.nodes = parseNodes(partitions, nodes)
		args, err := e.request(t.Context(), c.settings, c.need)
		if got, want := strings.Join(args, " "), strings.TrimSpace("--nodes=1 --ntasks-per-node=1 "+c.want); err != nil || got != want {
			t.Errorf("%+v %+v:\n got %s (%v)\nwant %s", c.settings, c.need, got, err, want)
		}
	}
}

func TestOptionsThatBreakOneJobOneAllocationAreRefused(t *testing.T) {
	refused := map[string]bool{
		"--array=1-4":        true,
		"-a1-4":              true,
		"--wait":             true,
		"--test-only":        true,
		"--wait-all-nodes=1": false,
		"--account=x":        false,
	}
	for arg, want := range refused {
		settings := model.Slurm{Args: []string{arg}}
		if _, err := New(settings, time.Now()).request(t.Context(), settings, model.Resources{CPUs: 1}); (err != nil) != want {
			t.Errorf("%s: %v", arg, err)
		}
	}
}

// After "refused" the job fails, after "busy" sbatch is tried again later, and after "unknown" the job may have been submitted.
func TestAFailedSbatchIsClassifiedByItsWords(t *testing.T) {
	const failed = "sbatch: error: Batch job submission failed: "
	const policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)\n"
	for stderr, want := range map[string]string{
		failed + "Invalid qos specification\n":                                                    "refused",
		"sbatch: error: QOSMaxWallDurationPerJobLimit\n" + failed + policy:                        "refused",
		"sbatch: error: ask the help desk\n" + failed + "Unspecified error\n":                     "refused",
		"sbatch: error: QOSMaxSubmitJobPerUserLimit\n" + failed + policy:                          "busy",
		"sbatch: error: AssocGrpSubmitJobsLimit\n" + failed + policy:                              "busy",
		failed + "Resource temporarily unavailable\n":                                             "busy",
		failed + "Unable to contact slurm controller (connect failure)\n":                         "busy",
		failed + "Unable to contact slurm controller (receive failure)\n":                         "unknown",
		failed + "Socket timed out on send/recv operation\n":                                      "unknown",
		"sbatch: error: maintenance, try again at noon\n" + failed + "Unspecified error\n":        "busy",
		"sbatch: error: no credential for this project\n" + failed + "Access/permission denied\n": "refused",
		failed + "Rate limit exceeded, please retry later\n":                                      "busy",
		failed + "Zero Bytes were transmitted or received\n":                                      "unknown",
	} {
		err := New(model.Slurm{}, time.Now()).classify(&commandError{"sbatch", messages(stderr)})
		got := "unknown"
		if _, ok := errors.AsType[*executor.Refused](err); ok {
			got = "refused"
		} else if _, ok := errors.AsType[*executor.Busy](err); ok {
			got = "busy"
		}
		if got != want {
			t.Errorf("%q is %s, want %s", stderr, got, want)
		}
	}
}

// The columns are squeue's: id, name, state, start time, nodes, wait status, preemption time and reason. A job's name is its
// attempt's unique name. Transient marks an ending that is retried. A wait status is the exit code times 256. Slurm gives code 1
// to a job that it aborts, and sweeptui exits with 11 if Slurm starts the same attempt twice.
func TestStatesOfAnyVersion(t *testing.T) {
	got := summarise(parseQueue(`CLUSTER: other
1|oom|OUT_OF_MEMORY|5|n1|253|N/A|OutOfMemory
2|new|SOME_NEW_STATE|5|n1|0|N/A|None
3|wait|PENDING|1800000000||0|N/A|ReqNodeNotAvail, UnavailableNodes:n4
4|twice|RUNNING|5|n2|0|N/A|None
5|twice|COMPLETED|5|n1|0|N/A|None
6|code|FAILED|5|n1|768|N/A|NonZeroExitCode
7|large|PENDING|N/A||0|N/A|QOSMaxGRESPerJob
8|turn|PENDING|N/A||0|N/A|QOSMaxJobsPerUserLimit
9|again|FAILED|5|n1|2816|N/A|NonZeroExitCode
10|aborted|FAILED|5|n1|256|N/A|NonZeroExitCode
`))
	for what, ok := range map[string]bool{
		"out of memory is told apart":       got["oom"].Ended.Cause == "out of host memory",
		"an unknown state is alive":         got["new"].Ended == nil,
		"a reason is kept whole":            got["wait"].QueueStatus.Reason == "ReqNodeNotAvail, UnavailableNodes:n4" && got["wait"].QueueStatus.Start.Unix() == 1800000000,
		"a name lives while any job does":   got["twice"].Ended == nil && got["twice"].ID == "4",
		"the wait status is decoded":        strings.HasSuffix(got["code"].Ended.Cause, "code 3"),
		"only Slurm's aborts are retried":   got["again"].Ended.Transient && got["aborted"].Ended.Transient && !got["code"].Ended.Transient,
		"only a per-job limit is permanent": got["large"].QueueStatus.NeverStarts && !got["turn"].QueueStatus.NeverStarts,
	} {
		if !ok {
			t.Errorf("not so: %s\n%+v", what, got)
		}
	}
}

// squeue printed a raw wait status before Slurm 23.02, and code:signal since. The values are those that real controllers of
// 22.05.8 and 26.05.5 gave for the same batch scripts.
func TestExitCodesMeanTheSameInBothForms(t *testing.T) {
	for _, c := range []struct {
		before2302, since string
		cause             string
		transient         bool
	}{
		{"2560", "10:0", "", false}, // sweeptui's code for a job that has recorded its own cause
		{"256", "1:0", "Slurm aborted the job", true},
		{"768", "3:0", "exited with code 3", false},
		{"9", "0:9", "killed by signal 9", false},
		{"35072", "137:0", "killed by signal 9", false},
		{"53", "0:53", "shared file system", false},     // Slurm could not open the job's output file
		{"32512", "127:0", "shared file system", false}, // the shell could not find sweeptui
	} {
		for _, form := range []string{c.before2302, c.since} {
			got := parseQueue("1|a|FAILED|5|n1|" + form + "|N/A|NonZeroExitCode\n")[0].outcome()
			if !strings.Contains(got.Cause, c.cause) || (got.Cause == "") != (c.cause == "") || got.Transient != c.transient {
				t.Errorf("%s gives %+v, want %q", form, got, c.cause)
			}
		}
	}
}

func TestAccountingTellsOfAKilledJobInBothForms(t *testing.T) {
	for _, form := range []string{"9:0", "137:0"} { // before 25.11, and since
		if got := parseAccounting("1|a|FAILED|" + form + "|n1\n")[0].outcome(); !strings.Contains(got.Cause, "killed by signal 9") {
			t.Errorf("%s gives %+v", form, got)
		}
	}
}

func TestATimeLimitIsRefusedOnlyIfNoPartitionAllowsIt(t *testing.T) {
	const partitions = "PartitionName=short Default=YES MaxTime=00:10:00\nPartitionName=day MaxTime=1-00:00:00\nPartitionName=any MaxTime=UNLIMITED\n"
	for _, c := range []struct {
		settings model.Slurm
		timeout  time.Duration
		refused  bool
	}{
		{model.Slurm{}, 0, false},
		{model.Slurm{}, 10 * time.Minute, false},
		{model.Slurm{}, 10*time.Minute + time.Second, true},
		{model.Slurm{Partition: "short,day"}, 24 * time.Hour, false},
		{model.Slurm{Partition: "short,day"}, 25 * time.Hour, true},
		{model.Slurm{Partition: "short,any"}, 25 * time.Hour, false},
		{model.Slurm{Partition: "typo"}, time.Hour, false},
		{model.Slurm{Args: []string{"-t", "9:59"}}, time.Hour, false},
		{model.Slurm{Args: []string{"--time=0:11:00"}}, time.Minute, true},
		{model.Slurm{Args: []string{"--time=1-1", "-pday"}}, 0, true},
		{model.Slurm{Args: []string{"--time-min=5"}}, time.Hour, false},
	} {
		cause := parseTimeCap(partitions, partitionsOf(c.settings)).whyNeverStarts(c.settings, model.Resources{Timeout: c.timeout})
		if (cause != "") != c.refused {
			t.Errorf("%+v with %v: %q", c.settings, c.timeout, cause)
		}
	}
}

// Job 7 is somebody else's, with a name made of separators and pieces of a state. Ours is found by its name, despite a stale id.
func TestTheNamesOfOtherJobsCannotDisturbAListing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOf(rapid.RuneFrom([]rune("|\n 7aRUNIG"))).Draw(t, "name")
		out := "7|" + name + "|FAILED|5|n1|9|N/A|None\n8|ours|RUNNING|5|n2|0|N/A|None\n"
		records := recordsOf(parseQueue(out), []executor.Handle{{UniqueName: "ours", ID: "7"}})
		if len(records) != 1 || records[0].id != "8" || records[0].state != "RUNNING" {
			t.Fatalf("%+v", records)
		}
	})
}

func TestSlurmVariablesAreDroppedUnlessNeededToReachTheCluster(t *testing.T) {
	got := withoutSlurmVariables([]string{"SLURM_CONF=c", "SLURM_NTASKS=4", "SBATCH_ARRAY_INX=1-9", "SBATCH_ACCOUNT=a", "SQUEUE_PARTITION=p", "HF_HOME=h", "SLURM_SACK_SOCKET=s"})
	if want := []string{"SLURM_CONF=c", "SBATCH_ACCOUNT=a", "HF_HOME=h", "SLURM_SACK_SOCKET=s"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnEditCannotSendJobsToAnotherCluster(t *testing.T) {
	for _, args := range [][]string{nil, {"-Mother"}, {"--clusters=here,other"}} {
		current := &model.Plan{Slurm: model.Slurm{Args: []string{"--clusters", "here"}}}
		_, err := Driver{}.AdmitEdit(&store.Run{}, current, &model.Plan{Slurm: model.Slurm{Args: args}})
		if err == nil || !strings.Contains(err.Error(), "cannot change --clusters") {
			t.Errorf("an edit to %q: %v", args, err)
		}
	}
}

func TestAnIDIsNotCancelledOnSeveralClusters(t *testing.T) {
	records := []jobRecord{{id: "4", name: "a", state: "RUNNING"}, {id: "5", name: "b", state: "PENDING"}, {id: "6", name: "c", state: "FAILED"}}
	for clusters, want := range map[string]string{"one": "[[4 5]]", "one,two": "[[--name=a] [--name=b]]", "all": "[[--name=a] [--name=b]]"} {
		e := New(model.Slurm{Args: []string{"-M", clusters}}, time.Now())
		if got := fmt.Sprint(e.scancelCalls(records)); got != want {
			t.Errorf("with -M %s scancel gets %s, want %s", clusters, got, want)
		}
	}
}
