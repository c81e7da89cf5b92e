package slurm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
)

// A timeCap is the longest that a sweep's partitions let a job run. Unless a site enforces that at submission,
// Slurm takes a longer job, passes it under --test-only, and then keeps it pending for ever.
type timeCap struct {
	partition string
	longest   time.Duration // 0 if there is no cap, or it is not known
}

// findTimeCap returns the partitions' cap if one of the plan's jobs exceeds it, and otherwise a zero timeCap.
// It asks Slurm only if some job has a time limit.
func (e *Executor) findTimeCap(ctx context.Context, plan *model.Plan) timeCap {
	var longestJob time.Duration
	for i := range plan.Jobs {
		longestJob = max(longestJob, timeNeeded(plan.Slurm, plan.Jobs[i].Resources))
	}
	if longestJob == 0 {
		return timeCap{}
	}
	partitions, _ := e.query(ctx, "scontrol", "--all", "--oneliner", "show", "partitions") // after an error, no cap is known
	limit := parseTimeCap(partitions, partitionsOf(plan.Slurm))
	if !limit.exceededBy(longestJob) || e.qosMayOverride(ctx, plan.Slurm) {
		return timeCap{}
	}
	return limit
}

func (c timeCap) exceededBy(limit time.Duration) bool { return c.longest > 0 && limit > c.longest }

// whyNeverStarts says why a job can never start, or nothing if the cap allows it.
func (c timeCap) whyNeverStarts(settings model.Slurm, need model.Resources) string {
	limit := timeNeeded(settings, need)
	if !c.exceededBy(limit) {
		return ""
	}
	return fmt.Sprintf("a time limit of %s is over the %s that the partition %s allows; lower resources.timeout, or choose another partition",
		display.Span(limit.Seconds()), display.Span(c.longest.Seconds()), c.partition)
}

// parseTimeCap returns the longest cap of the named partitions. The empty name stands for the default one.
func parseTimeCap(partitions string, names []string) timeCap {
	caps := map[string]timeCap{}
	for line := range strings.Lines(partitions) {
		limit := timeCap{partition: field(line, "PartitionName"), longest: parseTime(field(line, "MaxTime"))}
		caps[limit.partition] = limit
		if field(line, "Default") == "YES" {
			caps[""] = limit
		}
	}
	var loosest timeCap
	for _, name := range names {
		if caps[name].longest == 0 {
			return timeCap{}
		}
		if caps[name].longest > loosest.longest {
			loosest = caps[name]
		}
	}
	return loosest
}

// qosMayOverride reports whether the sweep's QOS, or any if it names none, lets a job outlast its partition's limit.
func (e *Executor) qosMayOverride(ctx context.Context, settings model.Slurm) bool {
	chosen := strings.ToLower(cmp.Or(option(settings.Args, "--qos", "-q"), settings.QOS)) // may be a comma-separated list, since Slurm 24.11
	// The error is ignored, since a site without accounting has no QOS.
	out, _ := call(ctx, e.environment(), "sacctmgr", []string{"--noheader", "--parsable2", "show", "qos", "format=Name,Flags"})
	for _, row := range rows(out, 2) { // the name and the flags
		mayBeUsed := chosen == "" || slices.Contains(strings.Split(chosen, ","), row[0])
		if mayBeUsed && strings.Contains(row[1], "PartitionTimeLimit") {
			return true
		}
	}
	return false
}

// timeNeeded returns the shortest time limit with which Slurm may start a job, or 0 if it sets none.
func timeNeeded(settings model.Slurm, need model.Resources) time.Duration {
	if own := cmp.Or(option(settings.Args, "--time-min"), option(settings.Args, "--time", "-t")); own != "" {
		return parseTime(own)
	}
	return time.Duration(wholeMinutes(need.Timeout)) * time.Minute
}

func wholeMinutes(d time.Duration) int { return int(math.Ceil(d.Minutes())) }

var slurmTime = lazy.Regexp(`^(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?$`)

// parseTime reads M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. Anything else, such as UNLIMITED, is 0.
func parseTime(text string) time.Duration {
	match := slurmTime().FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if match[1] == "" && match[4] == "" { // M or M:S
		units = []time.Duration{0, time.Minute, time.Second, 0}
	}
	var total time.Duration
	for i, unit := range units {
		total += time.Duration(number(match[i+1])) * unit
	}
	return total
}
