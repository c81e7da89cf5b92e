package model

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Workload says what requests are like, whatever their rate or concurrency. A field is empty if it is unknown. Configs are
// grouped by its label (String), since older files hold only the label. A label is never parsed.
type Workload struct {
	Model    string          `json:"model,omitempty"`
	API      API             `json:"api,omitempty"`
	Source   string          `json:"source,omitempty"` // where requests come from, in words: "trace a.jsonl", "sharegpt"
	ISL      int             `json:"isl,omitempty"`
	OSL      int             `json:"osl,omitempty"`
	Detail   string          `json:"detail,omitempty"` // whatever else shapes the requests, in words: "lengths ±20%", "prefix 100"
	Measured MeasuredLengths `json:"measured,omitzero"`
}

// MeasuredLengths are the observed lengths of requests. They tell workloads apart when result files do not state the settings.
type MeasuredLengths struct {
	Input  MeanLength `json:"input"`
	Output MeanLength `json:"output"`
}

// A MeanLength is the mean count of tokens in prompts or in replies, rounded so that two samples of one workload usually agree.
type MeanLength struct {
	Tokens float64 `json:"tokens"`
	Varies bool    `json:"varies,omitempty"`
}

func (l MeanLength) String() string {
	tokens := strconv.FormatFloat(l.Tokens, 'f', -1, 64)
	if l.Varies {
		return "~" + tokens
	}
	return tokens
}

// MeasuredPrefix begins the names of params that hold measured lengths. Such params are results, not settings.
const MeasuredPrefix = "measured_"

// IsMeasured reports whether the workload is described by measured lengths, for lack of stated ones.
func (w Workload) IsMeasured() bool { return w.Measured != MeasuredLengths{} }

// Stated returns the workload without its measured lengths.
func (w Workload) Stated() Workload {
	w.Measured = MeasuredLengths{}
	return w
}

// String is the workload's label.
func (w Workload) String() string {
	parts := []string{w.Model, string(w.API), w.Source}
	if w.ISL > 0 {
		parts = append(parts, fmt.Sprintf("%d in", w.ISL))
	}
	if w.OSL > 0 {
		parts = append(parts, fmt.Sprintf("%d out", w.OSL))
	}
	parts = append(parts, w.Detail)
	if w.IsMeasured() {
		parts = append(parts, fmt.Sprintf("measured %s in, %s out", w.Measured.Input, w.Measured.Output))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// WorkloadSpec describes the requests that a load sends.
func (l Load) WorkloadSpec() Workload {
	if len(l.Mix) > 0 {
		return l.mixWorkload()
	}
	w := Workload{API: l.API, ISL: l.ISL, OSL: l.OSL}
	if l.Trace != "" {
		w = Workload{API: l.API, Source: "trace " + filepath.Clean(l.Trace)}
	} else if l.Prompts != "" {
		w.Source = "prompts " + filepath.Clean(l.Prompts)
		w.ISL = 0
	}
	var details []string
	if l.BlockSize > 0 {
		details = append(details, fmt.Sprintf("block-size %d", l.BlockSize))
	}
	if l.RangeRatio != 1 && l.Trace == "" {
		details = append(details, fmt.Sprintf("range-ratio %g", l.RangeRatio))
	}
	if l.Prefix > 0 && l.Trace == "" {
		details = append(details, fmt.Sprintf("prefix %d", l.Prefix))
	}
	w.Detail = strings.Join(append(details, l.conversationDetails()...), ", ")
	return w
}

// Workload is the label of WorkloadSpec.
func (l Load) Workload() string { return l.WorkloadSpec().String() }
