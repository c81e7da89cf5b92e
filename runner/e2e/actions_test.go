package e2e

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/runner/testenv"
	"sweeptui/runner/testenv/fakegithub"
	"sweeptui/tui/termtest"
)

// These tests point sweeptui at the URL of a GitHub Actions run, served by a fake API. Runs 1408 and 1409 are real runs of
// InferenceX, a public LLM benchmark that runs on Actions. A job's short name, such as 1k1k_p1x8_d1x8_c1-8, gives its input and
// output lengths, its prefill and decode workers, and its concurrencies. A command exits with 1 if jobs failed, and with 2 if
// it cannot do what was asked.

// A replay acts out the jobs of one InferenceX run on the fake API. Its logs and figures are made up.
// Its methods name a job by the index of its entry in the run's matrix.
type replay struct {
	*testenv.User
	t       *testing.T
	api     *fakegithub.Server
	run     *fakegithub.Run
	url     string
	entries []fakegithub.Entry
	jobs    []*fakegithub.Job // each entry's job in the newest attempt
	figures []float64         // output tokens/s per GPU of every result uploaded so far
}

// newActionsUser returns a user whose GitHub is a new fake API.
func newActionsUser(t *testing.T) (*testenv.User, *fakegithub.Server) {
	t.Parallel()
	u := testenv.NewUser(t)
	api := fakegithub.Start(t)
	u.Setenv("GITHUB_API_URL", api.URL)
	u.Setenv("GH_TOKEN", fakegithub.Token)
	return u, api
}

// newReplay reads a run's matrix from a folder of the sample data, and creates the run without jobs.
func newReplay(t *testing.T, number int, folder string) *replay {
	dir := testenv.Shared(t, "data", "inferencex", folder)
	r := &replay{t: t, entries: fakegithub.ReadMatrix(t, fmt.Sprintf("%s/run-%d.json", dir, number), dir+"/names.txt")}
	r.User, r.api = newActionsUser(t)
	r.run = r.api.NewRun(number)
	r.url = r.run.URL()
	return r
}

// queueJobs plays the workflow's two setup jobs, of which one is skipped, and queues a job for each entry.
func (r *replay) queueJobs() {
	r.run.Queue("get-jobs", "ubuntu-latest").Start("GitHub Actions 1").End("success", "")
	r.run.Queue("single-node /", "").End("skipped", "")
	for _, entry := range r.entries {
		r.jobs = append(r.jobs, r.run.Queue(entry.Name, entry.Runner))
	}
}

// runnerOf names the GitHub runner, the machine, that takes an entry's job.
func runnerOf(entry int) string { return fmt.Sprintf("mi355x-amds_%d", entry) }

func (r *replay) start(entries ...int) {
	for _, i := range entries {
		r.jobs[i].Start(runnerOf(i))
	}
}

func (r *replay) succeed(entries ...int) {
	for _, i := range entries {
		entry := r.entries[i]
		r.run.Upload(entry.Results(runnerOf(i)))
		r.jobs[i].End("success", "all done\n")
		for _, conc := range entry.Conc {
			r.figures = append(r.figures, entry.OutputPerGPU(conc))
		}
	}
}

func (r *replay) fail(entry int, output string) {
	r.run.Upload("multinode_server_logs_"+runnerOf(entry), map[string]string{"server.log": output})
	r.jobs[entry].End("failure", output)
}

// adoptRerunJobs points r.jobs at the jobs that a re-run has queued for these entries.
func (r *replay) adoptRerunJobs(entries ...int) {
	r.t.Helper()
	queued := r.run.Queued()
	if len(queued) != len(entries) {
		r.t.Fatalf("%d jobs are queued again, want %d", len(queued), len(entries))
	}
	for i, entry := range entries {
		r.jobs[entry] = queued[i]
	}
}

// checkRanking wants one config for each figure that has been uploaded.
func (r *replay) checkRanking() {
	r.t.Helper()
	var got []float64
	for _, c := range r.Rank(r.url).Configs {
		got = append(got, c.Metrics["output_tps_per_gpu"])
	}
	slices.Sort(got)
	slices.Sort(r.figures)
	if !slices.EqualFunc(got, r.figures, func(a, b float64) bool { return math.Abs(a/b-1) < 1e-6 }) {
		r.t.Fatalf("the ranking has %d figures, want %d:\n%v\n%v", len(got), len(r.figures), got, r.figures)
	}
}

// expectOutput runs a command that must exit with code and print want.
func (r *replay) expectOutput(code int, want string, args ...string) {
	r.t.Helper()
	if result := r.Expect(code, args...); !strings.Contains(result.Stdout+result.Stderr, want) {
		r.t.Errorf("sweeptui %v does not say %q:\n%s%s", args, want, result.Stdout, result.Stderr)
	}
}

// entriesFrom returns the indexes from first up to, but not including, end.
func entriesFrom(first, end int) (entries []int) {
	for i := first; i < end; i++ {
		entries = append(entries, i)
	}
	return entries
}

// Of the run's 22 entries, 16 succeed, 3 fail, and the other 3 are cancelled. A retry then re-runs those 6.
func TestActionsRun1409ThroughTheCommands(t *testing.T) {
	r := newReplay(t, 1409, "dsr1-1409")
	if s := r.Status(r.url); s.State != "running" || len(s.Jobs) != 0 || len(r.Rank(r.url).Configs) != 0 {
		t.Fatalf("before any job: %+v", s)
	}
	r.queueJobs()
	const first = "1k1k_p1x8_d1x8_c1-8"
	if s := r.Status(r.url); s.Count("queued") != 22 || s.Job(first).Group != "multi-node" {
		t.Fatalf("after the setup: %+v", s)
	}

	r.start(entriesFrom(0, 21)...)
	r.expectOutput(0, fakegithub.MainStep, "status", r.url)
	r.expectOutput(0, `"trials_done":null`, "status", r.url, "--json")
	r.expectOutput(0, r.url+"/job/", "logs", r.url, first)
	followed := r.Start("logs", r.url, first, "-f")
	r.succeed(entriesFrom(0, 16)...)
	r.checkRanking()
	r.fail(16, "[rank3]: torch.OutOfMemoryError: HIP out of memory. Tried to allocate 2.00 GiB\n")
	r.fail(17, "[rank0]: torch.OutOfMemoryError: HIP out of memory. Tried to allocate 512.00 MiB\n")
	r.fail(19, "sbatch: error: Batch job submission failed: Requested node configuration is not available\n")
	if f := r.Status(r.url).Failures; len(f) != 2 || f[0].Cause != "out of GPU memory" || len(f[0].Jobs) != 2 || !strings.Contains(f[1].Cause, "node configuration") {
		t.Errorf("the failures are %+v", f)
	}

	r.expectOutput(2, "only when the whole run has ended", "retry", r.url)
	r.expectOutput(2, "cannot cancel single jobs", "cancel", r.url, first)
	r.expectOutput(0, "cancelling 3 jobs", "cancel", r.url)
	if s := r.Status(r.url); s.Count("cancelling") != 3 {
		t.Errorf("after the cancel: %+v", s)
	}
	r.run.Finish()
	r.expectOutput(1, "2 jobs failed: out of GPU memory", "wait", r.url)
	if result := followed.Wait(); result.Code != 0 || !strings.Contains(result.Stdout, "all done") {
		t.Errorf("logs -f gave %+v", result)
	}

	r.expectOutput(2, "cannot add trials", "retry", r.url, "--trials", "3")
	r.expectOutput(0, "re-running 6 jobs", "retry", r.url)
	r.api.Advance(10 * time.Second)
	r.adoptRerunJobs(entriesFrom(16, 22)...)
	r.start(entriesFrom(16, 22)...)
	r.succeed(entriesFrom(16, 22)...)
	r.run.Finish()
	r.Expect(0, "wait", r.url)
	r.expectOutput(0, "HIP out of memory", "logs", r.url, "8k1k_p1x8_d2x8_mtp_c2-32", "--attempt", "1")

	before := r.api.Counts()
	r.checkRanking()
	s := r.Status(r.url)
	retried := slices.DeleteFunc(slices.Clone(s.Jobs), func(job testenv.JobStatus) bool { return job.Attempts != 2 })
	if s.State != "succeeded" || len(s.Jobs) != 24 || s.Count("succeeded") != 23 || len(retried) != 6 {
		t.Errorf("at the end: %+v", s)
	}
	r.Expect(0, "export", r.url, "--format", "csv", "-o", "saved.csv")
	r.Expect(0, "compare", "saved.csv", r.url, "--fail-on-regression")
	r.Expect(0, "explain", r.url)
	r.Expect(0, "open", r.url)
	r.Expect(0, "wait", r.url)
	r.expectOutput(0, "all done", "logs", r.url, r.entries[0].Name)
	after := r.api.Counts()
	if after.Requests != before.Requests {
		t.Errorf("a finished run took %d requests", after.Requests-before.Requests)
	}
	if !slices.Equal(after.Posts, []string{"cancel", "rerun-failed-jobs"}) {
		t.Errorf("GitHub was asked for %v", after.Posts)
	}
}

// Of the run's 4 entries, 1 succeeds, 1 fails and 2 are cancelled. The key j moves down, c cancels a job, C cancels the run, and
// R retries it.
func TestActionsRun1408OnTheScreen(t *testing.T) {
	r := newReplay(t, 1408, "qwen-1408/reconstructed")
	term := termtest.Open(t, r.Command("open", r.url), termtest.Options{Width: 160, Height: 48})
	term.WaitFor("InferenceX-1408", "The run has no jobs yet")
	r.queueJobs()
	r.start(0, 1, 2)
	term.WaitFor("multi-node", "d2x8ep8dpa_c1024-2048", fakegithub.MainStep, "for a runner", "serves a log only when")

	r.succeed(0)
	r.fail(1, "RuntimeError: HIP out of memory\n")
	term.WaitFor("ranking so far", "1 job: out of GPU memory", "all done")
	term.Send("j", "j", "c")
	term.WaitFor("cannot cancel single jobs")
	term.Send("R")
	term.WaitFor("only when the whole run has ended")
	term.Send("C")
	term.WaitFor("Cancel 2 jobs?", "clean-up steps")
	term.Send("y")
	testenv.Eventually(t, "the cancel", func() bool { return len(r.api.Counts().Posts) == 1 })
	r.run.Finish()
	// The jobs can show as ended one poll before the run does. The retry key R is refused until the header shows the run's own end.
	term.WaitMatch(`6/6 jobs · .* (cancelled|failed)`)
	term.Send("R")
	testenv.Eventually(t, "the re-run", func() bool { return slices.Contains(r.api.Counts().Posts, "rerun-failed-jobs") })
	r.api.Advance(10 * time.Second)
	r.adoptRerunJobs(1, 2, 3)
	r.start(1, 2, 3)
	r.succeed(1, 2, 3)
	r.run.Finish()
	term.WaitFor("✓ succeeded", "attempt 2")
	term.Send("q")
	if code := term.Wait(); code != 0 {
		t.Errorf("exit %d", code)
	}
	r.api.Close() // from here on, results must come from the cache
	r.checkRanking()
	ranking := r.Rank(r.url)
	for name, concurrency := range map[string]float64{"d2x8_c16": 16, "d2x8ep8dpa_c512-1536_c1024": 1024} {
		if c := ranking.Config(name); c.Params["concurrency"] != concurrency {
			t.Errorf("the config %s is %+v", name, c)
		}
	}
}

// The workflow uploads both a run directory and its CSV export, whose trials must not count twice.
func TestAnActionsRunThatUploadsASweep(t *testing.T) {
	u, api := newActionsUser(t)
	u.Write("sweep.yaml", `
name: nightly
matrix: {mns: [2, 8]}
trials: 2
confirm: false
server:
  command: ${{ sweeptui }} simulate --port ${{ port }} --load-time 10ms --speed 10 --max-num-seqs ${{ mns }}
load: {isl: 32, osl: 8, concurrency: 4, requests: 16, warmup: 0}
`)
	u.Expect(0, "run", "sweep.yaml")
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(u.Runs), ".", func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() < 1<<20 { // without the run's binary
			files[path] = u.Read(filepath.Join(u.Runs, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	run := api.NewRun(1)
	run.Upload("runs", files)
	run.Upload("report", map[string]string{"results.csv": u.Expect(0, "export", "nightly", "--format", "csv").Stdout})
	run.Finish()
	want, got := u.Rank("nightly"), u.Rank(run.URL())
	if len(got.Configs) != 2 || got.By != want.By {
		t.Fatalf("the run and its export give %+v", got)
	}
	for i, c := range want.Configs {
		if other := got.Configs[i]; other.Name != c.Name || len(other.Trials) != 2 || other.Metrics[got.By] != c.Metrics[got.By] {
			t.Errorf("%s has become %+v", c.Name, other)
		}
	}
}

func TestActionsRunsThatCannotBeReadSayWhy(t *testing.T) {
	u, api := newActionsUser(t)
	r := &replay{User: u, t: t}
	run := api.NewRun(1)
	run.Queue("bench", "gpu").Start("a").End("success", "")
	run.Upload("bmk_a", nil).Expire()
	run.Finish()
	r.expectOutput(2, "expired", "rank", run.URL())
	r.expectOutput(0, "nothing to cancel", "cancel", run.URL())
	r.expectOutput(0, "nothing to retry", "retry", run.URL())
	r.expectOutput(0, "re-running 1 job: bench", "retry", run.URL(), "bench")
	r.expectOutput(2, "takes a run directory", "share", run.URL())
	r.expectOutput(2, "does not exist, or is private", "status", run.URL()+"0")
	r.expectOutput(2, "OWNER/REPO/actions/runs/ID", "rank", "https://github.com/example/InferenceX/pull/3")
	u.Unsetenv("GH_TOKEN")
	r.expectOutput(2, "gh auth login", "wait", run.URL())
	u.Write(u.Home+"/.config/gh/hosts.yml", "github.com:\n  oauth_token: "+fakegithub.Token+"\n")
	if s := u.Status(run.URL()); s.Job("bench").State != "queued" {
		t.Errorf("with gh's login: %+v", s)
	}
	api.Close()
	r.expectOutput(0, "GitHub cannot be reached", "status", run.URL())
}
