package readings

import (
	"fmt"
	"math"
	"slices"

	"sweeptui/model"
)

// maxSavedValues bounds a trial's file of readings to about half a megabyte. Longer series are thinned evenly.
const maxSavedValues = 60_000

// savedNames are the names in that file of the quantities that are read from Prometheus pages and GPU drivers.
// "spec" is speculative decoding, "front" is Dynamo's front end as opposed to its workers, "hot" GPUs are throttled by heat, and
// "shared" ones are used by another program too.
var savedNames = [numQuantities]string{
	running: "running", waiting: "waiting", kvUsage: "kv_usage", specLength: "spec_accept_length",
	preemptions: "preemptions_total", cacheHits: "cache_hits_total", cacheQueries: "cache_queries_total",
	frontCacheHits: "front_cache_hits_total", frontCacheQueries: "front_cache_queries_total",
	specTokens: "spec_tokens_total", specSteps: "spec_steps_total",
	gpuCount: "gpus", watts: "watts", gpuUtil: "gpu_util", gpusHot: "gpus_hot", gpusShared: "gpus_shared", powerCapped: "power_capped",
}

// toSave returns the time series of each server worker and each node during a trial, with times from the trial's start.
// A series is a list of snapshots, each with the values read from one source at one moment.
func (all jobSeries) toSave(trial span) []model.ReadingSeries {
	type sourceSeries struct {
		name      string
		snapshots series
		read      []quantity // those that have a value in any snapshot
	}
	var sources []sourceSeries
	total := 0
	add := func(kind string, list []series) {
		for i, s := range list {
			s = s.around(trial) // the snapshots within the trial, and one on each side
			var read []quantity
			for q := range numQuantities {
				if slices.ContainsFunc(s, func(x snapshot) bool { return known(x.values[q]) }) {
					read = append(read, q)
				}
			}
			sources = append(sources, sourceSeries{fmt.Sprint(kind, " ", i+1), s, read})
			total += len(s) * (len(read) + 1) // each snapshot has its time too
		}
	}
	add("worker", all.workers)
	add("node", all.nodes)

	step := total/maxSavedValues + 1
	var out []model.ReadingSeries
	for _, source := range sources {
		saved := model.ReadingSeries{Source: source.name, Values: map[string][]model.Optional[float64]{}}
		for group := range slices.Chunk(source.snapshots, step) {
			saved.Seconds = append(saved.Seconds, thousandths(group[0].at-trial.from))
			for _, q := range source.read {
				v := group[0].values[q]
				saved.Values[savedNames[q]] = append(saved.Values[savedNames[q]], model.Optional[float64]{Value: thousandths(v), Known: known(v)})
			}
		}
		out = append(out, saved)
	}
	return out
}

func thousandths(v float64) float64 { return math.Round(v*1000) / 1000 }
