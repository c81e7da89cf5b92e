package actions

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/github"
	"sweeptui/runner/testenv/fakegithub"
)

// A Mirror is the local copy of a GitHub Actions run. These tests act out runs on a fake API, and check what a Mirror makes of
// them. The InferenceX benchmark uploads an artifact bmk_* for each job, and then an aggregate of them all, named allRowsName.
// Queue takes a job's name and runs-on label, and Start the name of its runner. GitHub does not say which job uploaded an
// artifact, so a Mirror infers that from times and names. A job "bench (tp1)" is shortened to "tp1" if all are called bench.

// A viewer stands for one user. The mirrors that it opens share a cache folder, and use the fake API's clock.
type viewer struct {
	t     testing.TB
	api   *fakegithub.Server
	cache string
}

func newViewer(t *testing.T) viewer {
	t.Parallel()
	api := fakegithub.Start(t)
	api.StopClock()
	return viewer{t, api, t.TempDir()}
}

func (v viewer) open(url string) *Mirror {
	v.t.Helper()
	address, err := github.ParseAddress(url)
	if err != nil {
		v.t.Fatal(err)
	}
	find := func() (github.Endpoint, error) { return github.Endpoint{URL: v.api.URL, Token: fakegithub.Token}, nil }
	return newMirror(address, find, v.cache, v.api.Now)
}

// read lets enough time pass for a poll, and reads everything.
func (v viewer) read(m *Mirror) Snapshot {
	v.t.Helper()
	v.api.Advance(5 * time.Minute)
	s, err := m.Read(v.t.Context(), Needs{Causes: true, Results: true})
	if err != nil {
		v.t.Fatal(err)
	}
	return s
}

// vllmResult gives the files of an artifact with one result of `vllm bench serve`: 10 requests of 100 output tokens, 4 at a time.
func vllmResult(outputTPS float64) map[string]string {
	return map[string]string{"result.json": fmt.Sprintf(`{"backend": "vllm", "model_id": "m", "num_prompts": 10, "max_concurrency": 4, "request_rate": "inf",
		"duration": %g, "completed": 10, "total_input_tokens": 1000, "total_output_tokens": 1000, "request_throughput": %g, "output_throughput": %g,
		"mean_ttft_ms": 20, "mean_tpot_ms": %g}`, 1000/outputTPS, outputTPS/100, outputTPS, 4000/outputTPS)}
}

// throughputs lists each config as "job:output_tps". The job is empty if the artifact's uploader is unknown.
func throughputs(s Snapshot) string {
	var all []string
	for _, c := range s.Results.Configs {
		name := ""
		if job := s.State.Job(c.JobID); job != nil {
			name = job.Name
		}
		value, _ := c.Pooled.Get(model.OutputTPS)
		all = append(all, fmt.Sprintf("%s:%.0f", name, value))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestOnlyAJobsNewestResultsCount(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	measure := func(job *fakegithub.Job, runner, artifact string, outputTPS float64) {
		job.Start(runner)
		v.api.Advance(time.Minute)
		run.Upload(artifact, vllmResult(outputTPS))
		job.End("success", "")
		v.api.Advance(time.Minute)
	}
	measure(run.Queue("bench (tp1)", "gpu"), "a", "tp1_a", 100)
	measure(run.Queue("bench (tp2)", "gpu"), "a", "tp2", 200)
	measure(run.Queue("bench (tp4)", "gpu"), "a", "tp4", 400)
	run.Upload("wheel", map[string]string{"a.whl": "no result"})
	run.Finish()
	m := v.open(run.URL())
	const first = "tp1:100 tp2:200 tp4:400"
	if s := v.read(m); throughputs(s) != first || len(s.Results.Problems) > 0 {
		t.Fatalf("attempt 1 has %s, and the problems %q", throughputs(s), s.Results.Problems)
	}

	run.Rerun(func(job *fakegithub.Job) bool { return job.Name != "bench (tp4)" })
	again := run.Queued()
	measure(again[0], "b", "tp1_b", 110)
	measure(again[1], "b", "tp2", 220)
	run.Finish()
	if _, err := m.Read(t.Context(), Needs{Fresh: true}); err != nil {
		t.Fatal(err)
	}
	s := v.read(m)
	if got := throughputs(s); got != "tp1:110 tp2:220 tp4:400" {
		t.Errorf("attempt 2 has %s", got)
	}
	for i, want := range []int{2, 2, 1} {
		if job := s.State.Jobs[i]; len(job.Attempts) != want {
			t.Errorf("%s has %d attempts, want %d", job.Name, len(job.Attempts), want)
		}
	}
	if got := throughputs(v.read(v.open(run.URL() + "/attempts/1"))); got != first {
		t.Errorf("the address of attempt 1 gives %s", got)
	}
}

func TestARerunReplacesArtifactsOfParallelJobsWhoseNamesHoldTheAttemptNumber(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	attempt := func(jobs []*fakegithub.Job, number int, outputTPS float64) {
		for i, job := range jobs {
			job.Start(fmt.Sprint("GitHub Actions ", i))
		}
		v.api.Advance(time.Minute)
		run.Upload(fmt.Sprint("results-vllm-", number), vllmResult(outputTPS))
		run.Upload(fmt.Sprint("results-sglang-", number), vllmResult(2*outputTPS))
		for _, job := range jobs {
			job.End("success", "")
		}
		run.Finish()
		v.api.Advance(time.Minute)
	}
	attempt([]*fakegithub.Job{run.Queue("bench (vllm)", "gpu"), run.Queue("bench (sglang)", "gpu")}, 1, 150)
	run.Rerun(func(*fakegithub.Job) bool { return true })
	attempt(run.Queued(), 2, 100)
	if got := throughputs(v.read(v.open(run.URL()))); got != "sglang:200 vllm:100" {
		t.Errorf("got %s", got)
	}
}

func TestAnAggregateOfAnEarlierAttemptDoesNotCount(t *testing.T) {
	for _, names := range []struct{ ofJob, aggregate string }{{"result", "summary"}, {"bmk_result", allRowsName}} {
		t.Run(names.aggregate, func(t *testing.T) {
			v := newViewer(t)
			run := v.api.NewRun(1)
			upload := func(job *fakegithub.Job, name string, outputTPS float64) *fakegithub.Artifact {
				job.Start("a")
				v.api.Advance(time.Minute)
				artifact := run.Upload(name, vllmResult(outputTPS))
				job.End("success", "")
				v.api.Advance(time.Minute)
				return artifact
			}
			upload(run.Queue("other", "gpu"), names.ofJob+"-other", 50).Expire()
			upload(run.Queue("bench", "gpu"), names.ofJob, 300)
			upload(run.Queue("collect", "cpu"), names.aggregate, 300)
			run.Finish()
			run.Rerun(func(job *fakegithub.Job) bool { return job.Name != "other" })
			upload(run.Queued()[0], names.ofJob, 100)
			run.Finish()
			if got := throughputs(v.read(v.open(run.URL()))); got != "bench:100" {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestTheAggregateIsUsedOnlyIfAJobsNewestArtifactHasExpired(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	run.Upload("bmk_a", vllmResult(300)).Expire()
	v.api.Advance(time.Minute)
	current := run.Upload("bmk_a", vllmResult(100))
	run.Upload(allRowsName, vllmResult(200))
	run.Finish()
	if got := throughputs(v.read(v.open(run.URL()))); got != ":100" {
		t.Errorf("with an expired artifact that was replaced: %s", got)
	}
	current.Expire()
	v.cache = t.TempDir()
	if got := throughputs(v.read(v.open(run.URL()))); got != ":200" {
		t.Errorf("with an expired artifact that counts: %s", got)
	}
}

// The cache is pruned to maxCacheBytes at most once in pruneEvery, a day. A run that was opened within that time is always kept.
func TestAFullCacheLosesTheRunsThatWereOpenedLongestAgo(t *testing.T) {
	v := newViewer(t)
	var mirrors []*Mirror
	fetch := func() {
		run := v.api.NewRun(len(mirrors) + 1)
		run.Upload("result", vllmResult(100))
		run.Finish()
		m := v.open(run.URL())
		v.read(m)
		mirrors = append(mirrors, m)
	}
	// grow makes the run's artifact a sparse file of this size.
	grow := func(m *Mirror, bytes int64) {
		if err := os.Truncate(m.cache.artifactFile(m.uploads()[0].ID), bytes); err != nil {
			t.Fatal(err)
		}
	}
	// check requires, for each run in turn, that it is or is not still cached.
	check := func(want ...bool) {
		t.Helper()
		for i, m := range mirrors {
			if kept := exists(m.cache.recordFile()); kept != want[i] {
				t.Errorf("run %d of %d is kept: %t", i+1, len(mirrors), kept)
			}
		}
	}
	// Age alone removes nothing.
	for range 3 {
		fetch()
		v.api.Advance(365 * pruneEvery)
	}
	check(true, true, true)

	// Only two of the three now fit. The first is opened again, so the second goes.
	for _, m := range mirrors {
		grow(m, maxCacheBytes*2/5)
	}
	v.open(mirrors[0].URL())
	v.api.Advance(2 * pruneEvery)
	fetch()
	check(true, false, true, true)

	// The first run is too large by itself, but has just been opened. Every older run goes.
	grow(mirrors[0], 2*maxCacheBytes)
	v.api.Advance(2 * pruneEvery)
	v.open(mirrors[0].URL())
	fetch()
	check(true, false, false, false, true)
}

// A snapshot's results need these, because the screens export them as they are.
func TestResultsHaveTheDateAndCommitOfTheirRun(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	run.Upload("tp4", vllmResult(100))
	if got := v.read(v.open(run.URL())).Results.Configs[0].Provenance; !got.Date.Equal(run.Created) || got.Commit != run.Commit {
		t.Errorf("got %+v, want %v and %s", got, run.Created, run.Commit)
	}
}

func TestJobsThatShareANameKeepTheirOwnResults(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	for _, outputTPS := range []float64{100, 200} {
		job := run.Queue("bench", "gpu").Start("a")
		v.api.Advance(time.Minute)
		run.Upload("result_a", vllmResult(outputTPS))
		job.End("success", "")
		v.api.Advance(time.Minute)
	}
	run.Finish()
	if got := throughputs(v.read(v.open(run.URL()))); got != "bench:100 bench_2:200" {
		t.Errorf("got %s", got)
	}
}

func TestAMatrixOnGitHubsOwnRunners(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	run.Queue("bench (vllm, 8)", "ubuntu-latest").Start("GitHub Actions 1")
	run.Queue("bench (vllm, 4)", "ubuntu-latest").Start("GitHub Actions 2")
	run.Queue("bench (sglang, 4)", "ubuntu-latest").Start("GitHub Actions 3")
	run.Upload("results-vllm-4", vllmResult(100))
	run.Upload("results-sglang-4", vllmResult(200))
	run.Upload("results", vllmResult(300))
	if got := throughputs(v.read(v.open(run.URL()))); got != ":300 sglang_4:200 vllm_4:100" {
		t.Errorf("got %s", got)
	}
}

func TestDeletedArtifactsHoldUpNoOthers(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	// After maxDownloadFailures failures the rest would wait for the next poll. Here more than that are deleted, and one remains.
	for i := range maxDownloadFailures + 2 {
		run.Upload(fmt.Sprint("tp", i), vllmResult(100))
	}
	run.Finish()
	deleted := 0
	v.api.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/zip") || deleted > maxDownloadFailures {
			return false
		}
		deleted++
		fakegithub.Refuse(w, http.StatusNotFound, "Not Found")
		return true
	})
	if s := v.read(v.open(run.URL())); throughputs(s) != ":100" || s.Err == nil || len(s.Results.Problems) != 1 {
		t.Errorf("got %s, %v, %q", throughputs(s), s.Err, s.Results.Problems)
	}
}

func TestARunWithASkippedJobSucceedsIfGitHubSaysSo(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	run.Queue("bench", "gpu").Start("a").End("success", "")
	run.Queue("multi-node 1k1k / ${{ matrix.name }}", "").End("skipped", "")
	run.Finish()
	if s := v.read(v.open(run.URL())); s.State.RunState() != model.Succeeded || s.State.Jobs[1].State() != model.Skipped {
		t.Errorf("a run with a skipped job is %s", s.State.RunState())
	}
}

func TestAMirrorKeepsItsLastStateInAnOutageAndRecovers(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	job := run.Queue("bench", "gpu").Start("a")
	m := v.open(run.URL())
	v.read(m)

	run.Upload("result", vllmResult(100))
	job.End("success", "")
	run.Finish()
	failOn := func(part string) {
		v.api.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(r.URL.Path, part) {
				fakegithub.Refuse(w, http.StatusBadGateway, "Server Error")
			}
			return strings.Contains(r.URL.Path, part)
		})
	}
	failOn("/jobs")
	s := v.read(m)
	if why, _ := s.State.Stale(); !strings.Contains(why, "502") || s.State.Jobs[0].State() != model.Running || s.Pause == 0 {
		t.Errorf("in an outage the job is %s, stale: %q, next read in %v", s.State.Jobs[0].State(), why, s.Pause)
	}
	failOn("/zip")
	if s := v.read(m); s.Err == nil || len(s.Results.Problems) != 1 || s.Pause == 0 {
		t.Errorf("a failed download gives %v and %q, next read in %v", s.Err, s.Results.Problems, s.Pause)
	}
	v.api.Intercept(nil)
	if s := v.read(m); s.Err != nil || throughputs(s) != "bench:100" || s.Pause != 0 {
		t.Errorf("after the outage: %v, %s, next read in %v", s.Err, throughputs(s), s.Pause)
	}
}

func TestExpiredArtifacts(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	job := run.Queue("bench", "gpu").Start("a")
	downloaded := run.Upload("tp1", vllmResult(100))
	m := v.open(run.URL())
	v.read(m)
	downloaded.Expire()
	run.Upload("tp2", vllmResult(200)).Expire()
	expiresUnseen := run.Upload("tp4", vllmResult(400)) // expires after it is listed, but before it is downloaded
	job.End("success", "")
	run.Finish()
	if _, err := m.Read(t.Context(), Needs{Fresh: true}); err != nil {
		t.Fatal(err)
	}
	expiresUnseen.Expire()
	v.read(m)

	before := v.api.Counts().Requests
	s := v.read(v.open(run.URL()))
	if problems := s.Results.Problems; throughputs(s) != "bench:100" || len(problems) != 1 || !strings.Contains(problems[0], "2 artifacts of InferenceX-1: expired") {
		t.Errorf("got %s, and the problems %q", throughputs(s), problems)
	}
	if v.api.Counts().Requests != before {
		t.Error("an artifact that has expired was asked for again")
	}
}

func TestUntrustedNamesAndZipsAreOnlyData(t *testing.T) {
	v := newViewer(t)
	v.cache = filepath.Join(v.cache, "a", "b", "cache")
	run := v.api.NewRun(1)
	// The names and the log hold terminal escape codes, shell code and paths that lead out of the cache.
	job := run.Queue("\x1b]0;title\x07bench $(id)\u202e\n", "\x1b[2J").Start("\x1b[31m")
	result := vllmResult(100)
	run.Upload("../../../../../../../../escape", map[string]string{"../../../../../../../../../x.json": result["result.json"]})
	run.Upload(strings.Repeat("long", 200), vllmResult(200))
	run.Upload(".hidden", vllmResult(300))
	run.UploadZip("broken", []byte("no zip"))
	job.End("failure", "ValueError: \x1b]52;c;aGk=\x07bad\n")
	run.Finish()
	s := v.read(v.open(run.URL()))
	if got := throughputs(s); got != "bench_id:100 bench_id:200 bench_id:300" || len(s.Results.Problems) != 1 {
		t.Errorf("got %s, and the problems %q", got, s.Results.Problems)
	}
	j := s.State.Jobs[0]
	if text := j.Title + j.Runner + j.LastAttempt().Started.Node.Host + j.LastAttempt().Outcome().Text; strings.ContainsFunc(text, display.IsControl) {
		t.Errorf("%q can steer a terminal", text)
	}
	err := filepath.WalkDir(filepath.Join(v.cache, "../../.."), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == filepath.Join(v.cache, pruneStamp) {
			return err
		}
		data, err := os.ReadFile(path)
		info, _ := os.Stat(path)
		if !strings.HasPrefix(path, v.cache+"/github.com/example/inferencex/") || info.Mode().Perm() != 0o600 {
			t.Errorf("%s was written, with the mode %v", path, info.Mode())
		}
		if strings.Contains(string(data), fakegithub.Token) || strings.Contains(string(data), "sig=") { // sig= is part of a signed download URL
			t.Errorf("%s holds a secret", path)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestADamagedCacheIsFetchedAgain(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	run.Upload("tp1", vllmResult(100))
	run.Finish()
	m := v.open(run.URL())
	v.read(m)
	if err := os.Truncate(m.cache.recordFile(), 40); err != nil {
		t.Fatal(err)
	}
	if got := throughputs(v.read(v.open(run.URL()))); got != ":100" {
		t.Errorf("got %s", got)
	}
}

// Every six seconds one job starts, and another uploads three artifacts and ends. The jobs run in random order, so that every
// page of GitHub's list keeps changing.
func TestWatching600JobsForAnHourUsesUnderATenthOfTheRateLimit(t *testing.T) {
	const jobs, runners = 600, 40
	orders := map[string]func([]*fakegithub.Artifact){
		"newest first": slices.Reverse[[]*fakegithub.Artifact],
		"oldest first": nil,
		"in no order": func(list []*fakegithub.Artifact) {
			rand.New(rand.NewPCG(1, 1)).Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		},
	}
	for name, order := range orders {
		t.Run(name, func(t *testing.T) {
			v := newViewer(t)
			run := v.api.NewRun(1)
			run.Order = order
			var queue []*fakegithub.Job
			for i := range jobs {
				queue = append(queue, run.Queue(fmt.Sprintf("bench (%d)", i), "gpu"))
			}
			rand.New(rand.NewPCG(2, 2)).Shuffle(jobs, func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
			for i := range runners {
				queue[i].Start(fmt.Sprint("gpu_", i))
			}
			m := v.open(run.URL())
			var s Snapshot
			var polls int
			var longestGap time.Duration
			read := func() {
				next, err := m.Read(t.Context(), Needs{})
				if err != nil {
					t.Fatal(err)
				}
				if polls > 0 {
					longestGap = max(longestGap, next.AsOf.Sub(s.AsOf))
				}
				if next.AsOf != s.AsOf {
					polls++
					if seen, uploaded := len(m.record.Artifacts.Value.Artifacts), 3*(jobs-len(queue)); seen != uploaded {
						t.Fatalf("a poll saw %d of %d artifacts", seen, uploaded)
					}
				}
				s = next
			}
			for i := range jobs {
				read()
				v.api.Advance(time.Hour / jobs)
				for _, kind := range []string{"bmk", "server_logs", "gpu_metrics"} {
					run.UploadZip(fmt.Sprintf("%s_%d", kind, i), nil)
				}
				queue[0].End("success", "")
				queue = queue[1:]
				if len(queue) >= runners {
					queue[runners-1].Start(fmt.Sprint("gpu_", i%runners))
				}
			}
			run.Finish()
			v.api.Advance(s.Pause)
			read()
			counts := v.api.Counts()
			t.Logf("%d polls at most %v apart, %d requests, %d charged", polls, longestGap.Round(time.Second), counts.Requests, counts.Charged)
			if counts.Charged >= fakegithub.HourlyLimit/10 || longestGap > 5*time.Minute {
				t.Error("that is too many requests, or too few polls")
			}
			if s.State.Progress(time.Now()).Jobs[model.Succeeded] != jobs || !s.State.Over() {
				t.Errorf("the run is %s, with %v", s.State.RunState(), s.State.Progress(time.Now()).Jobs)
			}
		})
	}
}

// An answer of 304 Not Modified does not count against the rate limit: it is not Charged. Each of the three reads makes the
// same requests, and only the first pays for them.
func TestAQuietRunIsPolledForFree(t *testing.T) {
	v := newViewer(t)
	run := v.api.NewRun(1)
	for i := range 150 { // two pages of GitHub's list
		run.Queue(fmt.Sprint("job ", i), "gpu")
	}
	m := v.open(run.URL())
	first := v.read(m)
	before := v.api.Counts()
	if v.read(m).State != first.State || len(v.read(v.open(run.URL())).State.Jobs) != 150 {
		t.Error("the state has changed")
	}
	if after := v.api.Counts(); after.Charged != before.Charged || after.Requests != 3*before.Requests {
		t.Errorf("from %+v to %+v", before, after)
	}
}

func BenchmarkOpen600JobsFromTheCache(b *testing.B) {
	v := viewer{b, fakegithub.Start(b), b.TempDir()}
	run := v.api.NewRun(1)
	for i := range 600 {
		runner := fmt.Sprint("gpu_", i)
		job := run.Queue(fmt.Sprintf("single-node 1k1k / (image) / p1.000 | dsr1 fp8 b200 sgl TP8 c%d", i+1), "gpu").Start(runner)
		run.Upload("bmk_"+runner, vllmResult(float64(100+i)))
		job.End("success", "")
	}
	run.Finish()
	v.read(v.open(run.URL()))
	v.api.Close()
	for b.Loop() {
		if s := v.read(v.open(run.URL())); len(s.Results.Configs) != 600 {
			b.Fatalf("%d configs", len(s.Results.Configs))
		}
	}
}
