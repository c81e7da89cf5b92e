package load

import (
	"cmp"
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/load/workload"
)

const (
	// defaultWarmupConcurrency is for the warm-up of a load that sets no concurrency.
	defaultWarmupConcurrency = 64
	// maxWarmupISL bounds the synthetic prompts that stand in for a file's in a warm-up.
	maxWarmupISL = 256
)

const addPromptsAdvice = "a prompt that the server has seen would hit its cache, so add prompts or set server.reset"

// Check returns an error if the load's trace or prompts file cannot be sent, or has too few prompts for the given number
// of trials on one server. reset says that the server's prefix cache is emptied between trials, so prompts may be reused.
func Check(l model.Load, trials int, reset bool) error {
	return CheckAll([]model.Load{l}, trials, reset)
}

// CheckAll is Check for all the loads of one job, which share the prompts of each file.
func CheckAll(loads []model.Load, trials int, reset bool) error {
	f := newInputFiles()
	needs := map[string]int{}
	for _, l := range loads {
		perTrial, err := f.promptsPerTrial(l)
		if err != nil {
			return err
		}
		for _, path := range l.Files() {
			need := perTrial[path]
			delete(perTrial, path) // several classes may name it
			if !reset {
				needs[path] += trials * need
				need = needs[path]
			}
			if file := f.promptSets[path]; file != nil && need > len(file.Prompts) {
				advice := addPromptsAdvice
				if reset || trials == 1 && len(loads) == 1 {
					advice = "add prompts or lower requests"
				}
				return fmt.Errorf("prompts %s: has %s, and %d are needed; %s", path, display.Plural(len(file.Prompts), "distinct prompt"), need, advice)
			}
		}
	}
	return nil
}

// promptsPerTrial counts the real prompts (from a file, not synthetic) that one trial takes, by file.
// For a closed loop with a duration, the count is a lower bound: one prompt for each stream.
func (f *inputFiles) promptsPerTrial(l model.Load) (map[string]int, error) {
	_, sources, err := f.read(l)
	if err != nil || l.Trace != "" || len(l.Files()) == 0 {
		return nil, err
	}
	script := workload.NewScript(l, sources, workload.Seed{})
	script.Repeat = true // this only counts, so prompts must not run out
	conversations := cmp.Or(workload.NewSchedule(l, nil, workload.Seed{}).Count, l.Concurrency)
	if l.SimulatesUsers() { // each waits for a reply before sending again
		plan, err := script.PlanUsers()
		if err != nil {
			return nil, err
		}
		conversations = plan.Planned
	}
	needs := map[string]int{}
	for class, count := range script.CountByClass(conversations) {
		needs[l.Classes()[class].Load.Prompts] += count
	}
	return needs, nil
}

// inputFiles holds traces and prompts as they were when first read, so that an edit cannot change a job's later trials.
type inputFiles struct {
	traces      map[string]*workload.Trace
	sessionSets map[string]*workload.Sessions // traces of conversations; nil for a trace of single requests
	promptSets  map[string]*workload.PromptFile
	usedPrompts map[string]bool // prompts from files that the server has been sent, and so has cached
}

func newInputFiles() *inputFiles {
	return &inputFiles{
		traces:      map[string]*workload.Trace{},
		sessionSets: map[string]*workload.Sessions{},
		promptSets:  map[string]*workload.PromptFile{},
		usedPrompts: map[string]bool{},
	}
}

func (f *inputFiles) forgetUsedPrompts() { clear(f.usedPrompts) }

// read returns the load's trace of single requests, if it has one, and the prompt source of each class in its mix.
func (f *inputFiles) read(l model.Load) (trace *workload.Trace, sources []workload.Source, err error) {
	sources = make([]workload.Source, len(l.Classes()))
	if l.Trace != "" {
		trace, sources[0].Sessions, err = f.readTrace(l)
		if err != nil {
			return nil, nil, fmt.Errorf("trace %s: %w", l.Trace, err)
		}
	}
	for i, class := range l.Classes() {
		if class.Load.Prompts == "" {
			continue
		}
		file, err := promptCache.readOnce(f.promptSets, class.Load.Prompts)
		if err == nil {
			err = file.CheckLoad(class.Load)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("prompts %s: %w", class.Load.Prompts, err)
		}
		sources[i] = workload.Source{File: file, Unused: file.Prompts}
	}
	return trace, sources, nil
}

// readTrace returns the load's trace either as single requests or as sessions, which are recorded conversations.
func (f *inputFiles) readTrace(l model.Load) (*workload.Trace, *workload.Sessions, error) {
	if l.Turns.Mean != 1 { // with "turns: 1", the user asks for single requests
		sessions, err := sessionCache.readOnce(f.sessionSets, l.Trace)
		if err != nil {
			return nil, nil, err
		}
		if sessions != nil {
			return nil, sessions, sessions.CheckLoad(l)
		}
	}
	trace, err := traceCache.readOnce(f.traces, l.Trace)
	if err != nil {
		return nil, nil, err
	}
	return trace, nil, trace.CheckLoad(l)
}

// sessionsOf returns the conversations of the load's trace, or nil. It ignores a read error, which the trial will report.
func (f *inputFiles) sessionsOf(l model.Load) *workload.Sessions {
	if l.Trace == "" {
		return nil
	}
	_, sessions, _ := f.readTrace(l)
	return sessions
}

// withRequiredAPI switches the load to the chat API if its trace has conversations that send the earlier messages with each turn.
func (f *inputFiles) withRequiredAPI(l model.Load) model.Load {
	if sessions := f.sessionsOf(l); sessions != nil && sessions.KeepHistories() {
		l.API = model.Chat
	}
	return l
}

// A trialContent is what one trial sends: a schedule of single requests, or else a plan of conversations.
type trialContent struct {
	script   *workload.Script   // the content of each conversation or request
	schedule workload.Schedule  // if userPlan is set, this has only the count of requests and the duration
	userPlan *workload.UserPlan // which simulated user holds which conversations
}

// chooseTrialContent decides what a trial sends. Call markUsed after the trial.
func (f *inputFiles) chooseTrialContent(l model.Load, seed workload.Seed) (trialContent, error) {
	trace, sources, err := f.read(l)
	if err != nil {
		return trialContent{}, err
	}
	f.assignUnusedPrompts(l, sources)
	out := trialContent{script: workload.NewScript(l, sources, seed)}
	simulatesUsers := sources[0].Sessions != nil || trace == nil && l.SimulatesUsers()
	if simulatesUsers {
		plan, err := out.script.PlanUsers()
		out.userPlan = &plan
		out.schedule = workload.Schedule{Count: plan.Count, Length: plan.Length}
		return out, err
	}
	out.schedule = workload.NewSchedule(l, trace, seed)
	if len(l.Mix) == 0 && l.Prompts == "" {
		return out, nil
	}
	for class, count := range out.script.CountByClass(out.schedule.Count) {
		if source := sources[class]; source.File != nil && count > len(source.Unused) {
			return out, source.TooFew
		}
	}
	out.schedule = out.script.Fill(out.schedule) // gives each request its class, lengths and prompt
	return out, nil
}

// assignUnusedPrompts gives each class the prompts that the server has not seen. Classes that name the same file split it by weight.
func (f *inputFiles) assignUnusedPrompts(l model.Load, sources []workload.Source) {
	classes := l.Classes()
	for i, class := range classes {
		source := &sources[i]
		if source.File == nil {
			continue
		}
		var weightBefore, totalWeight float64 // of the classes that share the file
		for j, other := range classes {
			if j == i {
				weightBefore = totalWeight
			}
			if sources[j].File == source.File {
				totalWeight += other.Weight
			}
		}
		unused := slices.DeleteFunc(source.File.Prompts.Shuffled(l.Seed), func(prompt string) bool { return f.usedPrompts[prompt] })
		indexAt := func(weight float64) int { return min(int(float64(len(unused))*weight/totalWeight+0.5), len(unused)) }
		source.Unused = unused[indexAt(weightBefore):indexAt(weightBefore+class.Weight)]
		source.TooFew = fmt.Errorf("prompts %s: the %d that are still unused are too few; %s", class.Load.Prompts, len(unused), addPromptsAdvice)
	}
}

// markUsed records that the server has seen the prompts of the given number of conversations (or single requests) of a trial.
func (f *inputFiles) markUsed(script *workload.Script, conversations int) {
	for _, prompt := range script.Used(conversations) {
		f.usedPrompts[prompt] = true
	}
}

// chooseWarmupContent decides what a warm-up sends: a closed loop of single requests with the load's lengths. It uses up no real prompts.
func (f *inputFiles) chooseWarmupContent(l model.Load, seed workload.Seed) (model.Load, trialContent, error) {
	trace, sources, err := f.read(l)
	if err != nil {
		return l, trialContent{}, err
	}
	l.Requests = l.WarmupRequests()
	l.Concurrency = cmp.Or(l.Concurrency, defaultWarmupConcurrency)
	l.Rate = 0
	l.Duration = 0
	if trace != nil {
		trace = trace.WithoutTimes()
	} else if sessions := sources[0].Sessions; sessions != nil {
		trace = sessions.FirstTurns()
	}
	if len(l.Mix) == 0 {
		l = withTypicalLengths(l, sources[0].File)
		return l, trialContent{schedule: workload.NewSchedule(l, trace, seed)}, nil
	}
	l.Mix = slices.Clone(l.Mix)
	for i := range l.Mix {
		l.Mix[i].Load = withTypicalLengths(l.Mix[i].Load, sources[i].File)
	}
	script := workload.NewScript(l, make([]workload.Source, len(l.Mix)), seed)
	return l, trialContent{schedule: script.Fill(workload.NewSchedule(l, nil, seed))}, nil
}

// withTypicalLengths sets a load's lengths from its prompts file, so that a warm-up can send random words instead.
func withTypicalLengths(l model.Load, file *workload.PromptFile) model.Load {
	if file != nil {
		l.ISL = min(file.Prompts.TypicalWords(), maxWarmupISL)
		l.OSL = cmp.Or(l.OSL, file.TypicalOutput())
	}
	return l
}
