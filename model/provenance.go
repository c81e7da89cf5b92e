package model

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Provenance says when a config was measured, and on what. Any part of it may be unknown.
type Provenance struct {
	Date   time.Time         `json:"date,omitzero"`
	Commit string            `json:"commit,omitempty"`
	Engine string            `json:"engine_version,omitempty"`
	GPU    string            `json:"gpu,omitempty"`
	Image  string            `json:"image,omitempty"`
	Files  map[string]string `json:"file_hashes,omitempty"` // of its scripts and inputs, by path
}

// The names of the settings that state a field of Provenance.
var (
	commitSettings = []string{"commit", "commit_id", "commit_sha", "git_commit", "git_sha", "sha", "build_commit", "vllm_commit", "sglang_commit"}
	engineSettings = []string{"version", "engine_version", "server_version", "vllm_version", "sglang_version", "trtllm_version", "build_number"}
	gpuSettings    = []string{"gpu", "gpu_type", "gpu_name", "gpu_info"}
	imageSettings  = []string{"image", "docker_image", "container_image"}
)

// plainSettingName drops a setting's dotted prefix and evens out its spelling: "env.Git-SHA" becomes "git_sha".
func plainSettingName(setting string) string {
	name := setting[strings.LastIndexByte(setting, '.')+1:]
	return strings.ReplaceAll(strings.ToLower(name), "-", "_")
}

// NamesCommit reports whether a setting with this name, such as git_sha, states the commit.
func NamesCommit(setting string) bool {
	return slices.Contains(commitSettings, plainSettingName(setting))
}

// fieldFor returns the field of p that a setting with this name fills in, or nil.
func (p *Provenance) fieldFor(setting string) *string {
	name := plainSettingName(setting)
	switch {
	case slices.Contains(commitSettings, name):
		return &p.Commit
	case slices.Contains(engineSettings, name):
		return &p.Engine
	case slices.Contains(gpuSettings, name):
		return &p.GPU
	case slices.Contains(imageSettings, name):
		return &p.Image
	}
	return nil
}

// Note copies a setting such as git_sha or image into the matching field of p, unless that field is set already.
func (p *Provenance) Note(setting string, v Value) {
	if field := p.fieldFor(setting); field != nil && *field == "" && v != "" {
		*field = v.String()
	}
}

// IDAcrossVersions matches up a config across a series of runs, by ignoring the settings that name a commit, engine version, GPU or
// image. All the loads that one search tried get the same ID.
func (c *Config) IDAcrossVersions() ConfigID {
	statesProvenance := func(p Param) bool { return new(Provenance).fieldFor(p.Name) != nil }
	if !slices.ContainsFunc(c.Params, statesProvenance) {
		return c.IDIgnoringSearchLoad()
	}
	lasting := *c
	lasting.Params = slices.DeleteFunc(slices.Clone(c.Params), statesProvenance)
	return lasting.IDIgnoringSearchLoad()
}

// provenance describes a config's newest trial or, if it has no trial, the job's last attempt.
func (job *JobWithAttempts) provenance(c *Config) Provenance {
	p := Provenance{Commit: job.plan.Commit}
	attempt := job.LastAttempt()
	// These are the attempt's events, each nil until it happens.
	if e := cmp.Or(attempt.Finished, attempt.ResourcesFreed, attempt.Started, attempt.Submitted); e != nil {
		p.Date = e.Time.UTC()
	}
	if len(c.Trials) > 0 {
		newest := &c.Trials[len(c.Trials)-1]
		p.Date = newest.Ended
		if newest.Attempt >= 1 && newest.Attempt <= len(job.Attempts) {
			attempt = job.Attempts[newest.Attempt-1]
		}
	}
	if attempt.Ready != nil && attempt.Ready.Fingerprint != nil {
		ranOn := attempt.Ready.Fingerprint
		p.Engine = ranOn.Server
		p.GPU = ranOn.GPU
		p.Files = ranOn.Files
	}
	for _, param := range job.Params {
		p.Note(param.Name, param.Value)
	}
	return p
}

// DatedResults are one run's results in a series of runs over time.
type DatedResults struct {
	*Results
	Time time.Time
}

// Date is when the first of the configs was measured, so that a later retry does not move it. It is zero if no config has a date.
func (r *Results) Date() (first time.Time) {
	for i := range r.Configs {
		date := r.Configs[i].Provenance.Date
		if !date.IsZero() && (first.IsZero() || date.Before(first)) {
			first = date
		}
	}
	return first
}
