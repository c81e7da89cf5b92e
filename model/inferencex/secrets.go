package inferencex

import (
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/model/redact"
)

// A multi-node InferenceX job has additional-settings, a list of NAME=value variables that may hold secrets. A run saves the job
// with those secrets masked, and each attempt reads them again from the file that the job came from.

// A Source says where a job's matrix entry came from: a line of an InferenceX config file, or a position in a JSON matrix.
type Source struct {
	Place
	Key       string   `json:"key"`                 // the InferenceX config's name
	Generator []string `json:"generator,omitempty"` // the arguments, if the checkout's own generator was run for the matrix
}

// Masker returns a masker for the secrets in an environment and in the job's additional-settings.
func (j *Job) Masker(environment []string) redact.Masker {
	environment = slices.Concat(environment, j.Entry.settings())
	// The masker tells secrets by their variables' names. To mask any other value, it is added under the name SecretPrefix.
	// One such is this credential for the Modal cloud, since a name that ends in ID does not count as a secret.
	modal, _ := model.Getenv(environment, "MODAL_TOKEN_ID")
	environment = append(environment, redact.SecretPrefix+"="+modal)
	for _, setting := range j.Entry.settings() {
		for _, secret := range redact.SecretsIn(setting) {
			environment = append(environment, redact.SecretPrefix+"="+secret.Value)
		}
	}
	return redact.NewMasker(environment)
}

// HasSecrets reports whether the job's additional-settings hold a secret.
func (j *Job) HasSecrets() bool { return j.withoutSecrets().Masked }

// withoutSecrets returns a copy of the job with its secrets masked, which a run may save. Masked is set if there were any.
func (j Job) withoutSecrets() Job {
	if !j.Entry.Multinode() {
		return j
	}
	masker := j.Masker(nil)
	for _, w := range []**Worker{&j.Entry.Prefill, &j.Entry.Decode} {
		*w = (*w).withSettings((*w).Settings)
		for i, setting := range (*w).Settings {
			(*w).Settings[i] = masker.Mask(setting)
			j.Masked = j.Masked || (*w).Settings[i] != setting
		}
	}
	return j
}

// Unmask reads the secrets of the job's additional-settings from its source again.
func (j *Job) Unmask(read ReadFile) error {
	if !j.Masked {
		return nil
	}
	entries, err := j.sourceEntries(read)
	if err != nil {
		return err
	}
	want := j.Entry.settings()
	found := false
	for _, e := range entries {
		// Edits above the entry may have moved it, so match by the masked settings, and use its position only to break a tie.
		masked := Job{Entry: e}.withoutSecrets()
		if slices.Equal(masked.Entry.settings(), want) && (!found || e.at == j.Source.Place) {
			j.Entry.Prefill.Settings = e.Prefill.Settings
			j.Entry.Decode.Settings = e.Decode.Settings
			found = true
		}
	}
	if !found {
		return fmt.Errorf("a run keeps no secrets, and %s no longer has the additional-settings that held this job's", j.Source.File)
	}
	return nil
}

// sourceEntries reads the job's source again, and returns the entries that the job may have come from.
func (j *Job) sourceEntries(read ReadFile) (entries []Entry, err error) {
	if j.Source.Entry > 0 { // the source is a JSON matrix
		printed, err := read(j.Source.File)
		if err != nil {
			return nil, fmt.Errorf("a run keeps no secrets, and this job's cannot be read again: %w", err)
		}
		return j.Dialect.readEntries(j.Source.File, printed)
	}
	// An InferenceX config has a block for each kind of load, and a block has a row for each server layout.
	configs, _, err := readConfigs([]*document{readDocument(j.Source.File, read)})
	for _, c := range filtered(configs, func(c *masterConfig) bool { return c.key == j.Source.Key && c.multinode }) {
		for _, b := range c.blocks {
			for _, r := range b.rows {
				entries = append(entries, Entry{Prefill: r.prefill, Decode: r.decode, at: r.at})
			}
		}
	}
	return entries, err
}
