package load

import (
	"cmp"
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/runner/load/workload"
)

const moreOrReset = "a prompt that the server has seen would hit its cache, so add prompts or set server.reset"

// Check reports, before anything starts, whether the load's trace or prompts suffice for the given number of trials
// on one server. With reset, the server forgets its prompts between trials.
func Check(l model.Load, trials int, reset bool) error {
	return CheckAll([]model.Load{l}, trials, reset)
}

// CheckAll is Check for the load points of one job, which draw on the same prompts.
func CheckAll(loads []model.Load, trials int, reset bool) error {
	f := newFiles()
	needs := map[string]int{}
	for _, l := range loads {
		_, prompts, err := f.read(l)
		if err != nil {
			return err
		}
		// A closed loop that runs for a time needs at least its first wave.
		need := cmp.Or(workload.NewSchedule(l, nil, workload.Seed{}).Count, l.Concurrency)
		if !reset {
			needs[l.Prompts] += trials * need
			need = needs[l.Prompts]
		}
		if prompts != nil && need > len(prompts) {
			advice := moreOrReset
			if reset || trials == 1 && len(loads) == 1 {
				advice = "add prompts or lower requests"
			}
			return fmt.Errorf("prompts %s: has %s, and %d are needed; %s", l.Prompts, model.Plural(len(prompts), "distinct prompt"), need, advice)
		}
	}
	return nil
}

// files holds traces and prompts as they were when first read, so that an edit cannot change a job's later trials.
type files struct {
	traces     map[string]*workload.Trace
	promptSets map[string]*workload.PromptFile
	used       map[string]bool // the real prompts in the server's cache
}

func newFiles() *files {
	return &files{
		traces:     map[string]*workload.Trace{},
		promptSets: map[string]*workload.PromptFile{},
		used:       map[string]bool{},
	}
}

func (f *files) forgetUsedPrompts() { clear(f.used) }

// read returns the load's trace and its prompts. Each is nil if the load names no such file.
func (f *files) read(l model.Load) (trace *workload.Trace, prompts workload.Prompts, err error) {
	if l.Trace != "" {
		trace, err = traceCache.readOnce(f.traces, l.Trace)
		if err == nil {
			err = trace.Suits(l)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("trace %s: %w", l.Trace, err)
		}
	}
	if l.Prompts != "" {
		file, err := promptCache.readOnce(f.promptSets, l.Prompts)
		if err != nil {
			return nil, nil, fmt.Errorf("prompts %s: %w", l.Prompts, err)
		}
		prompts = file.Prompts
	}
	return trace, prompts, nil
}

// trial lays out a trial. Call markUsed afterwards, with the number of requests that were sent.
func (f *files) trial(l model.Load, seed workload.Seed) (schedule workload.Schedule, markUsed func(sent int), err error) {
	trace, prompts, err := f.read(l)
	if err != nil {
		return schedule, nil, err
	}
	schedule = workload.NewSchedule(l, trace, seed)
	if prompts == nil {
		return schedule, func(int) {}, nil
	}
	unused := slices.DeleteFunc(prompts.Shuffled(l.Seed), func(prompt string) bool { return f.used[prompt] })
	tooFew := fmt.Errorf("prompts %s: the %d that are still unused are too few; %s", l.Prompts, len(unused), moreOrReset)
	if schedule.Count > len(unused) {
		return schedule, nil, tooFew
	}
	markUsed = func(sent int) {
		for _, prompt := range unused[:sent] {
			f.used[prompt] = true
		}
	}
	return schedule.With(unused, tooFew), markUsed, nil
}

// warmup lays out a closed loop of the load's lengths. It uses up no real prompts.
func (f *files) warmup(l model.Load, seed workload.Seed) (model.Load, workload.Schedule, error) {
	trace, prompts, err := f.read(l)
	if err != nil {
		return l, workload.Schedule{}, err
	}
	if trace != nil {
		trace = trace.WithoutTimes()
	}
	if prompts != nil {
		l.ISL = min(prompts.TypicalWords(), 256)
	}
	l.Requests = l.WarmupRequests()
	l.Concurrency = cmp.Or(l.Concurrency, 64)
	l.Rate = 0
	l.Duration = 0
	return l, workload.NewSchedule(l, trace, seed), nil
}
