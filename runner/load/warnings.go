package load

import (
	"fmt"
	"strconv"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/runner/load/workload"
)

// contextFlag is how vLLM, SGLang, TensorRT-LLM and llama.cpp are told their longest sequence.
// llama.cpp's -c is left out, as srun and shells have one too.
var contextFlag = lazy.Regexp(`(--(?:max[-_]model[-_]len|context-length|max[-_]seq[-_]len|ctx-size))[= \t]+["']?(\d{1,9})([kK]?)(?:["'\s;]|$)`)

// A statedContext is the context length that a flag in a server's command sets. It has 0 tokens if there is no such flag.
type statedContext struct {
	flag   string
	tokens int
}

// contextOf returns the largest context length in the server's commands. Taking the largest avoids false warnings.
func contextOf(server *model.Server) (largest statedContext) {
	if server == nil {
		return largest
	}
	for _, command := range server.Commands {
		for _, match := range contextFlag().FindAllStringSubmatch(command.Text.String(), -1) {
			tokens, _ := strconv.Atoi(match[2]) // it has only digits
			switch match[3] {
			case "k":
				tokens *= 1000
			case "K":
				tokens *= 1024
			}
			if tokens > largest.tokens {
				largest = statedContext{flag: match[1], tokens: tokens}
			}
		}
	}
	return largest
}

// ContextWarnings names the jobs whose synthetic conversations will outgrow the context that their server's command states.
// It skips loads that the user's own client program sends, and warns once for each workload and context length.
func ContextWarnings(plan *model.Plan) (warnings []string) {
	type key struct {
		workload string
		context  statedContext
	}
	seen := map[key]bool{}
	for i := range plan.Jobs {
		j := &plan.Jobs[i]
		for k := range j.LoadPoints {
			point := &j.LoadPoints[k]
			if point.ForUserClient || !point.Load.HasTurns() {
				continue
			}
			context := contextOf(j.Server)
			if context.tokens == 0 || seen[key{point.Workload, context}] {
				continue
			}
			seen[key{point.Workload, context}] = true
			for _, class := range point.Load.Classes() {
				if text := context.warning(class); text != "" {
					warnings = append(warnings, j.Name+": "+text)
				}
			}
			if len(warnings) >= maxDescriptions { // more would crowd the output
				return warnings
			}
		}
	}
	return warnings
}

func (c statedContext) warning(class model.Class) string {
	if !class.Load.HasTurns() || len(class.Load.Files()) > 0 {
		return ""
	}
	percent, earliestTurn := workload.Outgrowing(class.Load, c.tokens)
	if percent == 0 {
		return ""
	}
	conversations := "its conversations"
	if class.Name != "" {
		conversations = "the conversations of class " + class.Name
	}
	return fmt.Sprintf("about %d%% of %s will outgrow %s %d, from turn %d on, and end there; raise it, or lower turns, isl or osl",
		percent, conversations, c.flag, c.tokens, earliestTurn)
}

// RareClassWarnings names each class whose weight in its mix is so low that a trial may send no request of that class.
func RareClassWarnings(plan *model.Plan) (warnings []string) {
	seen := map[string]bool{}
	for i := range plan.Jobs {
		for k := range plan.Jobs[i].LoadPoints {
			l := &plan.Jobs[i].LoadPoints[k].Load
			for _, name := range l.RareClasses() {
				if !seen[name] {
					warnings = append(warnings, fmt.Sprintf("class %s may get none of a trial's %s; raise its weight, or requests", name, display.Plural(l.Requests, "request")))
				}
				seen[name] = true
			}
		}
	}
	return warnings
}
