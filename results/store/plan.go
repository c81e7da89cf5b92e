package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"unique"

	"sweeptui/model"
)

// A job's load points take up most of a plan's size, and most jobs have the same points. To save memory and time, such jobs
// share one slice of points once the plan is read.

// readPlan decodes each distinct list of load points once.
func (r *Run) readPlan(path string) (*model.Plan, error) {
	var saved struct {
		model.Plan
		Jobs []struct {
			model.Job
			Points internedJSON `json:"points"`
		} `json:"jobs"`
	}
	if err := readJSON(r, path, &saved); err != nil {
		return nil, err
	}
	plan := saved.Plan
	plan.Jobs = make([]model.Job, len(saved.Jobs))
	lists := map[internedJSON][]model.LoadPoint{{}: nil}
	for i := range saved.Jobs {
		text := saved.Jobs[i].Points
		points, decoded := lists[text]
		if !decoded {
			if err := json.Unmarshal([]byte(text.Value()), &points); err != nil {
				return nil, damaged(path, err)
			}
			lists[text] = points
		}
		plan.Jobs[i] = saved.Jobs[i].Job
		plan.Jobs[i].LoadPoints = slices.Clip(points)
	}
	return &plan, nil
}

func damaged(path string, err error) error {
	return fmt.Errorf("%s is damaged, or from a newer sweeptui: %w", path, err)
}

// internedJSON is a value that is yet to be decoded. Equal texts are held once.
type internedJSON struct{ unique.Handle[string] }

func (j *internedJSON) UnmarshalJSON(data []byte) error {
	j.Handle = unique.Make(string(data))
	return nil
}

// A packedPlan is a plan as it is saved in the run's cache file, the index. gob would write a shared slice of points once
// for each job, so only the first job keeps it.
type packedPlan struct {
	Plan       model.Plan  // without the repeated slices of points
	PointsFrom map[int]int // from the position of a job without its points to that of the job that keeps them
}

func packPlans(plans []*model.Plan) []packedPlan {
	all := make([]packedPlan, len(plans))
	for p, plan := range plans {
		packed := packedPlan{Plan: *plan, PointsFrom: map[int]int{}}
		packed.Plan.Jobs = slices.Clone(plan.Jobs)
		firstWith := map[*model.LoadPoint]int{}
		for i := range packed.Plan.Jobs {
			job := &packed.Plan.Jobs[i]
			if len(job.LoadPoints) == 0 {
				continue
			}
			first, shared := firstWith[&job.LoadPoints[0]]
			if !shared {
				firstWith[&job.LoadPoints[0]] = i
				continue
			}
			packed.PointsFrom[i] = first
			job.LoadPoints = nil
		}
		all[p] = packed
	}
	return all
}

// unpackPlans reports false if the index is damaged.
func unpackPlans(all []packedPlan) (plans []*model.Plan, ok bool) {
	for p := range all {
		jobs := all[p].Plan.Jobs
		for i, first := range all[p].PointsFrom {
			if first < 0 || first >= i || i >= len(jobs) {
				return nil, false
			}
			jobs[i].LoadPoints = jobs[first].LoadPoints
		}
		plans = append(plans, &all[p].Plan)
	}
	return plans, true
}
