package inferencex

import (
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/redact"
)

// A Source is the row of a master config that an entry came from.
type Source struct {
	Place
	Key string `json:"key"`
}

// Masker knows the secrets of an environment, and those in the job's additional-settings.
func (j *Job) Masker(environment []string) redact.Masker {
	environment = slices.Concat(environment, j.Entry.settings())
	modal, _ := model.Getenv(environment, "MODAL_TOKEN_ID") // a secret, whatever its name says
	environment = append(environment, redact.SecretPrefix+"="+modal)
	for _, setting := range j.Entry.settings() {
		for _, secret := range redact.SecretsIn(setting) {
			environment = append(environment, redact.SecretPrefix+"="+secret.Value)
		}
	}
	return redact.NewMasker(environment)
}

// withoutSecrets returns the job as a run may keep it.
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

// Unmask reads the secrets of the job's additional-settings from its config again.
func (j *Job) Unmask(read ReadFile) error {
	if !j.Masked {
		return nil
	}
	configs, _, err := readConfigs([]*document{readDocument(j.Source.File, read)})
	if err != nil {
		return err
	}
	want := strings.Join(j.Entry.settings(), "\x00")
	found := false
	for _, c := range keep(configs, func(c *config) bool { return c.key == j.Source.Key && c.multinode }) {
		for _, b := range c.blocks {
			for _, r := range b.rows {
				// Edits above the row may have moved it, so its line only settles a tie.
				masked := Job{Entry: Entry{Prefill: r.prefill, Decode: r.decode}}.withoutSecrets()
				if strings.Join(masked.Entry.settings(), "\x00") == want && (!found || r.at == j.Source.Place) {
					j.Entry.Prefill.Settings = r.prefill.Settings
					j.Entry.Decode.Settings = r.decode.Settings
					found = true
				}
			}
		}
	}
	if !found {
		return fmt.Errorf("a run keeps no secrets, and %s no longer has the additional-settings that held this job's", j.Source.File)
	}
	return nil
}
