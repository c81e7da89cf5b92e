package actions

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/results/formats"
	"sweeptui/runner/github"
)

// Jobs' names on GitHub are long, so this file gives each job a short name and a group, which is its matrix. It knows the
// names that the InferenceX benchmark uses, such as "single-node 1k1k / (image) / dsr1 fp8 b200 sgl TP8 c64", where 1k1k is
// the input and output length and c64 the concurrency.

const (
	// otherGroup has the jobs that belong to no matrix, such as those that set a run up or collect its results.
	otherGroup = "workflow"
	// maxGroups limits the groups, since each gets a pane of the screen.
	maxGroups = 6
	maxName   = 80
)

// A title is a job's name on GitHub, taken apart.
type title struct {
	text         string
	group        string
	isInferenceX bool // the name has one of InferenceX's forms
	words        []string
}

var (
	inferenceXGroup  = lazy.Regexp(`^(canary|single-node|multi-node|(?:multi-node )?(?:agentic eval|agentic|eval))(?: (\d+k\d+k))?$`)
	inferenceXName   = lazy.Regexp(` conc-\d|\bTP\d.* c\d`) // has a concurrency: "conc-8" or "TP8 c8"
	prefillAndDecode = lazy.Regexp(`P\(tp\d|\dP \(TP\d`)    // has prefill workers: "P(tp8" or "1P (TP8"
	matrixName       = lazy.Regexp(`^([^(]+?) \((.+)$`)     // "name (values)"
)

// parseTitle reads "caller / (values) / name" for a job of a called workflow, and "name (values)" for one of a matrix.
func parseTitle(name string) title {
	parts := strings.Split(strings.TrimSuffix(display.Printable(name), " /"), " / ")
	first := strings.TrimSpace(parts[0])
	last := parts[len(parts)-1]
	if group := inferenceXGroup().FindStringSubmatch(first); group != nil && len(parts) > 1 {
		return title{text: last, group: group[1], isInferenceX: true, words: splitWords(group[2] + " " + shortenInferenceXName(last))}
	}
	if inferenceXName().MatchString(last) {
		return title{text: last, group: guessGroup(last), isInferenceX: true, words: splitWords(shortenInferenceXName(last))}
	}
	group := first
	if matrix := matrixName().FindStringSubmatch(first); matrix != nil {
		group = matrix[1]
	} else if len(parts) == 1 {
		group = otherGroup
	}
	return title{text: name, group: group, words: splitWords(strings.Join(parts, " "))}
}

// guessGroup finds the group of an InferenceX job whose name does not begin with it.
func guessGroup(name string) string {
	switch {
	case strings.HasSuffix(name, "eval-only"):
		return model.EvalGroup
	case prefillAndDecode().MatchString(name):
		return model.MultiNode
	}
	return model.SingleNode
}

// rewrites shorten InferenceX's job names of April and August 2026 to the words that `sweeptui inferencex run` uses. For
// example "1P (TP8/EP8/DPA)", one prefill worker with those kinds of parallelism, becomes p1x8ep8dpa. They also drop
// priorities (p1.000) and settings that are off. P and D are prefill and decode workers, and nw is their number. TP and EP are
// tensor and expert parallelism, and DPA or dp is data-parallel attention.
var rewrites = []struct {
	pattern lazy.Pattern
	with    string
}{
	{lazy.Regexp(`^(klaud \| *)?(p-?\d+\.\d+ \|)?|\| eval-only *$|\bdisagg-(true|false)|\bspec-none|\bcluster:`), ""}, // "klaud |" is a tag that some names begin with
	{lazy.Regexp(`\bspec-`), ""}, // speculative decoding: spec-mtp becomes mtp
	{lazy.Regexp(`\b([PD])\(tp(\d+)(/[^)]*)/nw(\d+)\)`), "${1}${4}x${2}${3}"},     // P(tp8/ep8/nw1) becomes P1x8/ep8
	{lazy.Regexp(`\b(\d+)([PD]) \(TP(\d+)([^)]*)\)( x\b)?`), "${2}${1}x${3}${4}"}, // 1P (TP8/EP8) x becomes P1x8/EP8
	{lazy.Regexp(`\btp=(\d+) ep=(\d+) dpa=(\w+)`), "tp${1}/ep${2}/dp${3}"},
	{lazy.Regexp(`/ep1\b|/dpfalse`), ""},
	{lazy.Regexp(`/dptrue`), "dpa"},
	{lazy.Regexp(`/`), ""},
}

var concurrencies = lazy.Regexp(`\bc(?:onc-)?(\d+(?:x\d+)*)\b`)

func shortenInferenceXName(name string) string {
	for _, r := range rewrites {
		name = r.pattern().ReplaceAllString(name, r.with)
	}
	return strings.ToLower(concurrencies().ReplaceAllStringFunc(name, concurrencyRange))
}

// concurrencyRange writes conc-8x4x2 as c2-8.
func concurrencyRange(list string) string {
	var values []int
	for text := range strings.SplitSeq(concurrencies().FindStringSubmatch(list)[1], "x") {
		value, _ := strconv.Atoi(text) // the pattern admits only digits
		values = append(values, value)
	}
	low := slices.Min(values)
	high := slices.Max(values)
	if low == high {
		return fmt.Sprintf("c%d", low)
	}
	return fmt.Sprintf("c%d-%d", low, high)
}

// splitWords splits text into words that need no quotes in a shell. A repeated word is dropped, unless it is a number.
func splitWords(text string) (words []string) {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' && r != '-' }
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		word = strings.Trim(word, ".-")
		isNumber := strings.Trim(word, "0123456789.") == ""
		if word != "" && (isNumber || !slices.Contains(words, word)) {
			words = append(words, word)
		}
	}
	return words
}

// nameJobs gives each job a group, and a name made of the words that set it apart in that group. It sorts otherGroup last.
func nameJobs(jobs []*job) {
	titles := make(map[*job]title, len(jobs))
	sizes := map[string]int{}
	for _, j := range jobs {
		t := parseTitle(j.lastAttempt().Name)
		if j.lastAttempt().Conclusion == github.Skipped { // GitHub lists a matrix that it skips as one job, with its expressions for a name
			first, _, _ := strings.Cut(j.lastAttempt().Name, " /")
			t = title{text: j.lastAttempt().Name, group: otherGroup, words: splitWords(first)}
		}
		j.title = strings.Join(strings.Fields(display.Printable(t.text)), " ")
		j.inferenceX = t.isInferenceX
		titles[j] = t
		sizes[t.group]++
	}
	members := map[string][]*job{}
	for _, j := range jobs {
		t := titles[j]
		j.group = otherGroup
		groupExists := members[t.group] != nil
		canAddGroup := sizes[t.group] > 1 && len(members) < maxGroups
		if t.isInferenceX || groupExists || canAddGroup {
			j.group = t.group
		}
		members[j.group] = append(members[j.group], j)
	}
	for _, group := range members {
		nameGroup(group, titles)
	}
	makeNamesUnique(jobs)
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(a.placeInList(), b.placeInList()) })
}

func (j *job) placeInList() int {
	if j.group == otherGroup {
		return 1
	}
	return 0
}

// nameGroup names each job by the words of its title that not every job of the group has.
func nameGroup(group []*job, titles map[*job]title) {
	uses := map[string]int{}
	for _, j := range group {
		for _, word := range slices.Compact(slices.Sorted(slices.Values(titles[j].words))) {
			uses[word]++
		}
	}
	for _, j := range group {
		words := titles[j].words
		distinctive := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return uses[word] == len(group) })
		if len(distinctive) > 0 && j.group != otherGroup {
			words = distinctive
		}
		if titles[j].isInferenceX && strings.HasSuffix(j.group, model.EvalGroup) {
			words = append([]string{model.EvalGroup}, words...)
		}
		j.name = cmp.Or(fmt.Sprintf("%.*s", maxName, strings.Join(words, "_")), "job")
	}
}

// concurrencyWord matches the concurrencies in a job's short name, such as c64 or c2-8.
var concurrencyWord = lazy.Regexp(`(^|_)c\d+(-\d+)?(_|$)`)

// nameConfigs names each InferenceX config after its job, since a name made from a result row is too long.
// jobs[i] made configs[i], or is nil.
func nameConfigs(configs []model.Config, jobs []*job) {
	type identity struct {
		baseName    string
		concurrency int
	}
	baseNames := make([]string, len(configs)) // each job's name without its concurrencies
	uses := map[identity]int{}
	for i, j := range jobs {
		if j != nil && j.inferenceX && configs[i].Concurrency > 0 {
			baseNames[i] = strings.Trim(concurrencyWord().ReplaceAllString(j.name, "_"), "_")
			uses[identity{baseNames[i], configs[i].Concurrency}]++
		}
	}
	for i, baseName := range baseNames {
		if baseName == "" {
			continue
		}
		c := &configs[i]
		c.Job = baseName
		if uses[identity{baseName, c.Concurrency}] > 1 { // two jobs with this base name measured this concurrency
			c.Job = jobs[i].name
		}
		c.Name = fmt.Sprintf("%s_c%d", c.Job, c.Concurrency)
	}
	formats.MakeUnique(configs)
}

// makeNamesUnique makes the jobs' names unique by adding _2, _3 and so on.
func makeNamesUnique(jobs []*job) {
	taken := map[string]int{}
	for _, j := range jobs {
		base := j.name
		for taken[j.name] > 0 {
			taken[base]++
			j.name = fmt.Sprintf("%s_%d", base, taken[base])
		}
		taken[j.name] = 1
	}
}
