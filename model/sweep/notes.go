package sweep

import (
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/model/yamltree"
)

var (
	// speculation matches the servers' options for speculative decoding. Those in parentheses are llama.cpp's.
	speculation = lazy.Regexp(`specul|draft|\beagle|\bmtp\b|medusa|\s-(md|hfr?d|-spec-type)\b`)
	// prefixCache matches an option that turns the prefix cache on or off, with its value.
	prefixCache = lazy.Regexp(`\S*(prefix.cach|radix.cache|cache.prompt|block.reuse)\S*( \w+)?`)
	// shellExpansion matches $NAME, ${NAME}, $(command) and ~/, which only a shell would expand.
	shellExpansion = lazy.Regexp(`\$\{?[A-Z_]{2}|\$\(|(^|:)~/`)
)

// notes returns warnings about a sweep that will run, but probably not as was meant.
func (x *expander) notes() []string {
	notes := append(x.loadNotes(), x.resetNotes()...)
	if note := x.requestCountNote(); note != "" {
		notes = append(notes, note)
	}
	for key, value := range yamltree.Entries(x.Env.node) {
		if shellExpansion().MatchString(value.Value) {
			notes = append(notes, fmt.Sprintf("env.%s is passed as it is written, without expanding $ or ~; if it needs the shell, export it in setup instead", key.Value))
		}
	}
	for _, axis := range x.axes {
		// A command that reads ${{ devices }}, the ids of the job's GPUs, does differ with their number.
		if x.isOnlyReadUnder(axis, "resources.gpus") && !x.used["devices"] {
			notes = append(notes, fmt.Sprintf("only resources reads %s, so the jobs get different GPUs but the same command; most servers use one GPU unless a flag gives them ${{ %[1]s }}", axis))
		}
	}
	return notes
}

// resetNotes warns of a cache reset that vLLM will refuse, which would otherwise fail only after the server has started.
func (x *expander) resetNotes() []string {
	const variable = "VLLM_SERVER_DEV_MODE"
	for _, job := range x.plan.Jobs {
		if job.Server == nil || !strings.Contains(job.Server.Reset.String(), "reset_prefix_cache") {
			continue
		}
		commands := job.Setup.String() + job.Command()
		inEnv := slices.ContainsFunc(job.Env, func(v model.EnvVar) bool { return v.Name == variable })
		if strings.Contains(commands, "vllm") && !strings.Contains(commands, variable) && !inEnv {
			return []string{"vLLM has the path in server.reset only in its developers' mode; put " + variable + ": 1 under env"}
		}
	}
	return nil
}

// requestCountNote warns if load.requests is too small a sample for a limit on a percentile, such as under 100 for a p99.
func (x *expander) requestCountNote() string {
	for _, job := range x.plan.Jobs {
		for _, p := range job.LoadPoints {
			// The count is unknown with a user's own client, with load values that a search recomputes for each load (PerProbe), and with a
			// duration or trace.
			if p.ForUserClient || len(p.PerProbe) > 0 || p.Load.Requests == 0 {
				continue
			}
			measured := x.leastTrials(p) * p.Load.Requests
			// Only requests in the steady window count, unless the trial is too short to have one.
			if steady := p.Load.Requests - p.Load.RampRequests(); steady >= p.Load.Concurrency {
				measured = x.leastTrials(p) * steady
			}
			for _, limit := range p.SLO {
				if measured < limit.RequestsNeeded() {
					return fmt.Sprintf("%s can be met only on %d requests or more, and the trials of a config measure %d; raise load.requests, or leave it out",
						limit, limit.RequestsNeeded(), measured)
				}
			}
		}
	}
	return ""
}

// loadNotes warns of a load that cannot show the effect of speculative decoding or of the prefix cache.
func (x *expander) loadNotes() (notes []string) {
	speculatesOnSynthetic := false
	promptsShareTokens := false
	cacheSettings := map[string]bool{} // the distinct prefix-cache flags among the jobs
	for _, job := range x.plan.Jobs {
		if job.Client != nil || job.Eval != nil {
			continue
		}
		text := job.Command()
		for _, v := range job.Env {
			if !v.Unset {
				text += "\n" + v.Name + "=" + v.Value.String()
			}
		}
		text = strings.ToLower(text)
		// The regular expressions are slow, so they run only on commands that contain one of their words.
		has := func(words ...string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
		}
		cache := ""
		if has("prefix", "radix", "prompt", "reuse") {
			cache = strings.Join(prefixCache().FindAllString(text, -1), " ")
		}
		cacheSettings[cache] = true
		speculates := !speculatesOnSynthetic && has("specul", "draft", "eagle", "mtp", "medusa", "-md", "-hf", "--spec") && speculation().MatchString(text)
		for _, p := range job.LoadPoints {
			speculatesOnSynthetic = speculatesOnSynthetic || speculates && !slices.ContainsFunc(p.Load.Classes(), hasRealPrompts)
			promptsShareTokens = promptsShareTokens || slices.ContainsFunc(p.Load.Classes(), sharesTokens)
		}
	}
	if speculatesOnSynthetic {
		notes = append(notes, "speculative decoding is measured with synthetic prompts, whose random tokens make it look useless; give real ones in load.prompts")
	}
	if len(cacheSettings) > 1 && !promptsShareTokens {
		notes = append(notes, "the prefix cache is an axis, but no two prompts share anything for it to hit; set load.prefix, or use a trace or real prompts")
	}
	return notes
}

// hasRealPrompts reports whether the prompts come from a file. A load without a mix counts as one class.
func hasRealPrompts(class model.Class) bool { return class.Load.Prompts != "" }

// sharesTokens reports whether prompts may share a prefix: a set one, a conversation's history, or one in a trace or prompt file.
func sharesTokens(class model.Class) bool {
	return class.Load.Prefix > 0 || class.Load.HasTurns() || len(class.Load.Files()) > 0
}
