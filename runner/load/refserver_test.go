package load

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/runner/load/workload"
	"sweeptui/runner/testenv"
)

// A refServer is a running refserver: a test server with known timing, which also measures each request itself.
type refServer struct {
	port    int
	url     string
	process *testenv.Process
}

// serverFigures are what the refserver itself measured.
type serverFigures struct {
	Requests, Tokens int
	Peak             int                    `json:"peak_concurrency"`
	TTFT             struct{ Mean float64 } `json:"ttft_ms"`
	TPOT             struct{ Mean float64 } `json:"tpot_ms"`
}

// startRefServer starts the refserver. wrapper is an optional command, such as taskset, to run it under.
func startRefServer(t testing.TB, flags string, wrapper ...string) refServer {
	r := refServer{port: testenv.FreePort(t)}
	r.url = fmt.Sprint("http://127.0.0.1:", r.port)
	binary := testenv.Build(t, "sweeptui/runner/testenv/refserver")
	args := slices.Concat(wrapper, []string{binary, "-port", fmt.Sprint(r.port)}, strings.Fields(flags))
	r.process = testenv.Start(t, exec.Command(args[0], args[1:]...))
	testenv.Eventually(t, "the refserver is up", func() bool { return testenv.Answers(r.url + "/health") })
	return r
}

// takeFigures returns the refserver's measurements of the requests since the last call.
func (r refServer) takeFigures(t testing.TB) (measured serverFigures) {
	answer, err := http.Post(r.url+"/truth", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if err := json.NewDecoder(answer.Body).Decode(&measured); err != nil {
		t.Fatal(err)
	}
	return measured
}

// publicTraces returns the excerpts of public traces that have arrival times. Each has 200 requests.
func publicTraces(t testing.TB) map[string]*workload.Trace {
	traces := map[string]*workload.Trace{}
	for _, path := range must(filepath.Glob(filepath.Join(testenv.Shared(t, "data", "public", "traces"), "*", "*.*"))) {
		if trace := must(workload.ReadTrace(path)); trace.Timed {
			traces[path] = trace
		}
	}
	if len(traces) == 0 {
		t.Fatal("no trace has arrival times")
	}
	return traces
}

// speedFor returns the replay speed at which a trace takes the given number of seconds.
func speedFor(trace *workload.Trace, seconds float64) float64 {
	return workload.NewSchedule(model.Load{Speed: 1}, trace, workload.Seed{}).Length.Seconds() / seconds
}

func TestPublicTracesAreSentWithTheirLengths(t *testing.T) {
	t.Parallel()
	traces := publicTraces(t)
	server := startRefServer(t, "-coalesce 1000") // many tokens in each write, to be quick
	for path, trace := range traces {
		got, want := map[[2]int]int{}, map[[2]int]int{} // requests, by input and output length
		l := loadOf(`"trace":%q,"speed":%v`, path, speedFor(trace, 0.2))
		for _, s := range runWithoutFailures(t, clientFor(server.url), l, 1).Samples {
			got[[2]int{s.Input, s.Output}]++
		}
		for _, row := range trace.Entries {
			want[[2]int{row.Input, row.Output}]++
		}
		if len(trace.Entries) != 200 || !maps.Equal(got, want) {
			t.Errorf("%s: of %d rows, the server counted other lengths", path, len(trace.Entries))
		}
	}
}

// These bounds hold on any machine. The client cannot see a token before the server has written it,
// and a stream's requests cannot take longer in all than the trial did. The benchmarks measure how close the two come.
func TestTimesAgreeWithTheServersOwn(t *testing.T) {
	t.Parallel()
	server := startRefServer(t, "-ttft 100ms -itl 10ms")
	began := time.Now()
	recording := runWithoutFailures(t, clientFor(server.url), loadOf(`"concurrency":64,"requests":128,"osl":32`), 1)
	mostE2E := millis(time.Since(began)) / 2 // there are two requests for each stream
	got := stats.Summarize(recording)
	want := server.takeFigures(t)
	var metrics map[string]float64
	wantNoError(t, json.Unmarshal(must(json.Marshal(got.Metrics)), &metrics))
	ttft, e2e := metrics["ttft.mean"], metrics["e2e.mean"]
	wantE2E := want.TTFT.Mean + 31*want.TPOT.Mean // 31 of the 32 tokens follow the first
	if want.Requests != 128 || got.OutputTokens != want.Tokens ||
		ttft < want.TTFT.Mean || e2e < wantE2E || e2e > mostE2E {
		t.Errorf("measured %v, but the server had %+v", metrics, want)
	}
}
