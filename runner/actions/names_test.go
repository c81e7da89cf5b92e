package actions

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/github"
	_ "sweeptui/runner/testenv/seeded"
)

// jobsNamed makes jobs with these names on GitHub, and gives them their groups and short names.
func jobsNamed(names []string) []*job {
	var listed []github.Job
	for i, name := range names {
		listed = append(listed, github.Job{ID: int64(i), Name: name})
	}
	jobs := groupIntoJobs(listed)
	nameJobs(jobs)
	return jobs
}

func TestShortNames(t *testing.T) {
	// From a job's name on GitHub to "group: short name". The long names are in the forms that the InferenceX benchmark uses.
	// A short name keeps what tells a job from the others in its group, so dsr1 (the model) and p5.000 (a priority) are mostly dropped.
	// c8 is concurrency 8, dpa is data-parallel attention, and p1x8_d3x8 is 1 prefill and 3 decode workers (nw) at TP 8.
	want := map[string]string{
		"single-node 8k1k / (img...) / p5.000 | dsr1 fp8 cluster:mi355x-amds atom TP8    c8":                              "single-node: 8k1k_mi355x-amds_atom_tp8_c8",
		"single-node 1k1k / (a/b, c...) / klaud | p1.250 | dsr1 fp8 b200 sgl TP4/EP4/DPA mtp  c64":                        "single-node: 1k1k_b200_sgl_tp4ep4dpa_mtp_c64",
		"single-node / (x) / dsr1_1k1k fp8 h200 trt | tp=8 ep=1 dpa=false | disagg-false spec-none conc-4":                "single-node: 1k1k_h200_trt_tp8_c4",
		"multi-node 8k1k / (x) / p2.000 | dsr1 fp4 gb200 dyn-sgl 1P (TP8) x 3D (TP8/EP8/DPA)  c6x12":                      "multi-node: p1x8_d3x8ep8dpa_c6-12",
		"dsr1_8k1k fp4 gb200 dyn-sgl | P(tp4/ep4/dptrue/nw4) D(tp8/ep1/dpfalse/nw1) | disagg-true spec-mtp conc-2048x512": "multi-node: p4x4ep4dpa_d1x8_mtp_c512-2048",
		"eval / (x) / p1.000 | dsr1 fp8 b200 sgl TP8 c64 | eval-only":                                                     "eval: eval_dsr1_fp8_b200_sgl_tp8_c64",
		"collect-results / collect-results": "workflow: collect-results",
		"setup":                             "workflow: setup",
		"bench (vllm, 8, 8)":                "bench: vllm_8_8",
		"bench (sglang, 4, 1)":              "bench: sglang_4_1",
	}
	var names []string
	for name := range want {
		names = append(names, name)
	}
	for _, j := range jobsNamed(names) {
		if got := j.group + ": " + j.name; got != want[j.lastAttempt().Name] {
			t.Errorf("%q is %q, want %q", j.lastAttempt().Name, got, want[j.lastAttempt().Name])
		}
	}
}

func TestNamesAreUniqueAndPlain(t *testing.T) {
	// Fragments that the parser of names looks for, and some that could break it.
	pieces := []string{" / ", " (", ")", "eval", "a", "a_2", "_", "conc-", "c", "1", "x", "TP8", " ", "\x1b[1m", "$", "P(tp8/ep1/nw2)", "99999999999999999999"}
	name := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		seen := map[string]bool{}
		for _, j := range jobsNamed(rapid.SliceOfN(name, 0, 12).Draw(t, "names")) {
			if j.name == "" || seen[j.name] || seen[j.id] || strings.ContainsAny(j.name, " $()/") || strings.ContainsFunc(j.name+j.group, display.IsControl) {
				t.Fatalf("%q is named %q in %q", j.lastAttempt().Name, j.name, j.group)
			}
			seen[j.name] = true
			seen[j.id] = true
		}
	})
}

func TestCausesComeFromTheStepThatFailed(t *testing.T) {
	// The log's lines around the failed step's output. They hold errors that must not be taken for the cause.
	const before = "10:00:00 ##[group]Run pip install x\n10:00:00 ##[endgroup]\n10:00:00 ERROR: pip's resolver is unhappy\n" +
		"10:00:01 ##[group]Run ./bench\n10:00:01 echo 'Error: CUDA out of memory'\n10:00:01 ##[endgroup]\n"
	const after = "10:00:09 ##[error]Process completed with exit code 1.\n10:00:09 ##[group]Run clean\n10:00:09 ##[endgroup]\n10:00:09 No space left on device\n"
	job := &github.Job{Conclusion: github.Failure, Runner: "gpu_3", Steps: []github.Step{{Name: "Bench", Conclusion: github.Failure}}}
	// Job ids and the runner's name are replaced in a cause, so that equal failures match. Line counts the six lines of before too.
	for output, want := range map[string]model.Outcome{
		"10:00:02 loading\n10:00:03 torch.OutOfMemoryError: HIP out of memory.\n":   {Cause: "out of GPU memory", Line: 8},
		"10:00:02 sbatch: error: job 48213 of gpu_3 was refused\n10:00:03 bye\n":    {Cause: "error: job N of RUNNER was refused", Line: 7},
		"10:00:02 Run failed: no result file\n10:00:02 + exit 1\n":                  {Cause: "Run failed: no result file", Line: 7},
		"10:00:02 working\n10:00:03 ##[error]The runner has received a shutdown.\n": {Cause: "The runner has received a shutdown.", Line: 8},
		"": {Cause: "step failed: Bench"},
	} {
		if got := findCause(job, before+output+after); got.Cause != want.Cause || got.Line != want.Line || got.State != model.Failed {
			t.Errorf("%q gives %+v, want %+v", output, got, want)
		}
	}
}
