package inferencex

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
)

// A ReadFile returns the contents of a file that is named relative to the root of an InferenceX checkout.
type ReadFile func(path string) ([]byte, error)

// A Matrix is InferenceX's CI matrix: the list of benchmarks that its generator script makes from its config files.
type Matrix struct {
	Dialect  Dialect  // the version of InferenceX
	Entries  []Entry  // never nil
	Warnings []string // about rules of InferenceX's generator that may surprise the user

	runners *runners // the checkout's list of GitHub runners
	warned  map[string]bool
}

// Generate makes the matrix that InferenceX's generator would make with these arguments. It may call read from several goroutines.
func Generate(args []string, read ReadFile) (*Matrix, error) {
	// The valid flags depend on the dialect, but the dialect shows only in the config files, which a flag names. So parse the
	// flags for both dialects (April and August 2026), and report the error of the right one once the files are read.
	april, aprilErr := April.parseArgs(args)
	august, augustErr := August.parseArgs(args)
	if aprilErr != nil && augustErr != nil {
		if len(args) > 0 && args[0] == runnerModelSweep { // only April has this subcommand
			return nil, aprilErr
		}
		return nil, augustErr
	}
	o := august
	if augustErr != nil {
		o = april
	}
	docs := readDocuments(o.texts["--config-files"], read)
	configs, d, err := readConfigs(docs)
	if d == "" { // the files hold no config, so guess the dialect from the path
		d = August
		if strings.Contains(docs[0].file, ".github/") {
			d = April
		}
	}
	argErrors := map[Dialect]error{April: aprilErr, August: augustErr}
	if err := cmp.Or(err, argErrors[d]); err != nil {
		return nil, err
	}

	m := &Matrix{Dialect: d, Entries: []Entry{}, warned: map[string]bool{}}
	runnersFile := readDocument(cmp.Or(o.text("--runner-config"), d.RunnersFile()), read)
	m.runners, err = d.readRunners(runnersFile)
	if err != nil {
		return nil, err
	}
	for _, doc := range append(docs, runnersFile) {
		for _, warning := range doc.warnings {
			m.warn("%s", warning)
		}
	}
	if err := (&generator{m, o}).expand(configs); err != nil {
		return nil, err
	}
	if !o.has("--no-evals") {
		m.markEvals(o.has("--evals-only"), o.has("--all-evals"))
	}
	return m, nil
}

func readDocument(path string, read ReadFile) *document {
	data, err := read(path)
	doc := parseDocument(path, data)
	if err != nil {
		doc.err = fmt.Errorf("%s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return doc
}

func readDocuments(paths []string, read ReadFile) []*document {
	docs := make([]*document, len(paths))
	var parsing sync.WaitGroup
	for i, path := range paths {
		parsing.Go(func() { docs[i] = readDocument(path, read) })
	}
	parsing.Wait()
	return docs
}

// warn adds a warning, unless it has been given.
func (m *Matrix) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !m.warned[warning] {
		m.warned[warning] = true
		m.Warnings = append(m.Warnings, warning)
	}
}
