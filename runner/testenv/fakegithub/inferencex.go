package fakegithub

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// InferenceX is a public LLM benchmark that runs on GitHub Actions. This file makes up the results that its jobs would upload.

// An Entry is one multi-node job of InferenceX's CI matrix: a disaggregated server, and the concurrencies to measure it at.
type Entry struct {
	Name     string `json:"-"` // the job's name on GitHub
	position int    // in the matrix

	Image     string `json:"image"`
	Model     string `json:"model"`
	Prefix    string `json:"model-prefix"`
	Precision string `json:"precision"`
	Framework string `json:"framework"`
	Runner    string `json:"runner"`
	ISL       int    `json:"isl"`
	OSL       int    `json:"osl"`
	Spec      string `json:"spec-decoding"`
	Prefill   Worker `json:"prefill"`
	Decode    Worker `json:"decode"`
	Conc      []int  `json:"conc"`
	ExpName   string `json:"exp-name"`
}

// A Worker is the prefill or the decode side of an Entry.
type Worker struct {
	Count  int  `json:"num-worker"`
	TP     int  `json:"tp"`
	EP     int  `json:"ep"`
	DPAttn bool `json:"dp-attn"`
}

func (w Worker) gpus() int { return w.Count * w.TP }

// namePart is how the names of artifacts and files describe the worker.
func (w Worker) namePart() string {
	return fmt.Sprintf("tp%d-ep%d-dp%t-nw%d", w.TP, w.EP, w.DPAttn, w.Count)
}

// ReadMatrix reads a matrix as InferenceX prints it, in JSON, and a file with a line for each entry that names its job.
func ReadMatrix(t testing.TB, matrixFile, namesFile string) (entries []Entry) {
	t.Helper()
	matrix, err := os.ReadFile(matrixFile)
	if err == nil {
		err = json.Unmarshal(matrix, &entries)
	}
	if err != nil {
		t.Fatal(err)
	}
	names, err := os.ReadFile(namesFile)
	if err != nil {
		t.Fatal(err)
	}
	for i, name := range strings.Split(strings.TrimSpace(string(names)), "\n") {
		entries[i].position = i
		entries[i].Name = fmt.Sprintf("multi-node / (%.40s...) / %s", entries[i].Image+", "+entries[i].Model, name)
	}
	return entries
}

// OutputPerGPU is the made-up figure that Results gives a concurrency: output tokens a second, over all GPUs.
func (e Entry) OutputPerGPU(conc int) float64 {
	return float64(conc) / e.tpot(conc) / float64(e.Prefill.gpus()+e.Decode.gpus())
}

// tpot is a made-up TPOT in seconds. It rises with the batch and the prompt, differs a little between jobs, and is lower with
// speculative decoding. The coefficients are arbitrary.
func (e Entry) tpot(conc int) float64 {
	seconds := 0.008 + 0.0004*float64(conc)/float64(e.Decode.gpus()) + 1e-7*float64(e.ISL) + 1e-5*float64(e.position)
	if e.Spec != "none" {
		return 0.8 * seconds
	}
	return seconds
}

// Results returns the artifact that the entry's job uploads on a GitHub runner. Its figures are made up. Its names and keys are
// InferenceX's: bmk is benchmark, tput is throughput, and ctx and gen are the prefill and decode GPUs.
func (e Entry) Results(runner string) (name string, files map[string]string) {
	var concs []string
	for _, conc := range e.Conc {
		concs = append(concs, strconv.Itoa(conc))
	}
	stem := fmt.Sprintf("%s_%s_%s_prefill-%s_decode-%s_disagg-true_spec-%s_conc%s_%s",
		e.ExpName, e.Precision, e.Framework, e.Prefill.namePart(), e.Decode.namePart(), e.Spec, strings.Join(concs, "x"), runner)
	prefill, decode := e.Prefill.gpus(), e.Decode.gpus()
	files = map[string]string{}
	for _, conc := range e.Conc {
		tpot := e.tpot(conc)
		ttft := 0.05 + 2e-6*float64(conc*e.ISL)/float64(prefill)
		output := float64(conc) / tpot
		row, _ := json.Marshal(object{ // it holds nothing that JSON refuses
			"hw": e.Runner, "conc": conc, "image": e.Image, "model": e.Model, "infmax_model_prefix": e.Prefix, "framework": e.Framework,
			"precision": e.Precision, "spec_decoding": e.Spec, "disagg": true, "isl": e.ISL, "osl": e.OSL, "is_multinode": true,
			"prefill_tp": e.Prefill.TP, "prefill_ep": e.Prefill.EP, "prefill_dp_attention": strconv.FormatBool(e.Prefill.DPAttn), "prefill_num_workers": e.Prefill.Count,
			"decode_tp": e.Decode.TP, "decode_ep": e.Decode.EP, "decode_dp_attention": strconv.FormatBool(e.Decode.DPAttn), "decode_num_workers": e.Decode.Count,
			"num_prefill_gpu": prefill, "num_decode_gpu": decode, "output_tput_per_gpu": output / float64(decode),
			"tput_per_gpu": output * float64(e.ISL+e.OSL) / float64(e.OSL) / float64(prefill+decode),
			"mean_ttft":    ttft, "median_ttft": ttft, "mean_tpot": tpot, "median_tpot": tpot, "mean_e2el": ttft + tpot*float64(e.OSL-1),
		})
		files[fmt.Sprintf("agg_%s_conc%d_gpus_%d_ctx_%d_gen_%d.json", stem, conc, prefill+decode, prefill, decode)] = string(row)
	}
	return "bmk_" + stem, files
}
