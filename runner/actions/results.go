package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/google/renameio/v2"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results"
	"sweeptui/results/formats"
	"sweeptui/results/report"
)

// This file reads the results in the artifacts of a GitHub Actions run. A Mirror is the local copy of such a run, and an upload is
// an artifact together with the job that uploaded it.

// Load returns the results of the run at a URL. Results.Problems says what may be missing.
// A finished run without results is an error. If progress is not nil, it is told how many artifacts have been fetched.
func Load(ctx context.Context, url string, progress func(done, total int)) (*model.Results, error) {
	m, err := Open(url)
	if err != nil {
		return nil, err
	}
	s, err := m.Read(ctx, Needs{Results: true, Progress: progress})
	if err != nil {
		return nil, err
	}
	found := *s.Results
	found.Problems = slices.Clone(found.Problems)
	if s.Err != nil {
		found.Problems = append(found.Problems, fmt.Sprintf("%s is as the cache has it: %v", s.Name, s.Err))
	}
	if len(found.Configs) == 0 && (s.State.Over() || s.Err != nil) {
		reasons := append([]string{m.URL() + " has no artifact with a result that can be read"}, found.Problems...)
		return nil, &results.NoResultsError{Time: s.Run.Created, Reasons: reasons}
	}
	if !s.State.Over() {
		found.Problems = append(found.Problems, s.Name+" has not finished, so these are its results so far")
	}
	return &found, nil
}

// loadedResults caches the results. key lists the artifacts and jobs that they were read from.
type loadedResults struct {
	key     string
	results *model.Results
}

// loadResults reads the artifacts that have been fetched, if they have changed.
func (m *Mirror) loadResults() (*model.Results, error) {
	fetched := map[string]upload{}   // the downloaded artifacts, by the name of their symlink
	missing := map[string][]string{} // the names of the others, by the reason
	var key strings.Builder
	for _, u := range m.uploads() {
		why := u.unavailable
		if why == "" && !exists(m.cache.artifactFile(u.ID)) {
			why = "not fetched yet"
		}
		fmt.Fprintln(&key, u.ID, why)
		if u.job != nil {
			fmt.Fprintln(&key, u.job.id, u.job.name)
		}
		if why == "" {
			fetched[u.link] = u
		} else {
			missing[why] = append(missing[why], display.Printable(u.Name))
		}
	}
	if m.results.results != nil && m.results.key == key.String() {
		return m.results.results, nil
	}
	found, err := m.readArtifacts(fetched)
	if err != nil {
		return nil, err
	}
	found.Name = m.name()
	for why, names := range missing {
		found.Problems = append(found.Problems, fmt.Sprintf("%s of %s: %s (%s)", display.Plural(len(names), "artifact"), m.name(), why, report.SomeOf(names, 1)))
	}
	slices.Sort(found.Problems)
	m.results = loadedResults{key.String(), found}
	return found, nil
}

// readArtifacts links the fetched artifacts into one folder, reads that as any folder of results is read, and ties each config
// to the job that uploaded it.
func (m *Mirror) readArtifacts(fetched map[string]upload) (*model.Results, error) {
	dir := m.cache.resultsDir()
	lock, err := lockFolder(dir) // another viewer may know of other artifacts
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := m.linkArtifacts(fetched); err != nil {
		return nil, err
	}
	withoutDir := func(text string) string { return strings.ReplaceAll(text, dir+"/", "") }
	found, err := results.Load([]string{dir}, nil)
	if err != nil {
		found = &model.Results{Rank: formats.DefaultMetric(nil), Margin: model.DefaultMargin}
		if !errors.Is(err, formats.ErrNotResult) {
			found.Problems = []string{strings.ReplaceAll(withoutDir(err.Error()), dir, m.name())}
		}
		return found, nil
	}
	for i, problem := range found.Problems {
		found.Problems[i] = withoutDir(problem)
	}
	madeBy := make([]*job, len(found.Configs))
	for i := range found.Configs {
		c := &found.Configs[i]
		m.addProvenance(c)
		u := uploadOf(c, dir, fetched)
		c.JobID = ""
		if u.job != nil {
			c.JobID = u.job.id
		}
		if u.jobIsCertain {
			madeBy[i] = u.job
		}
		// Name the source after the Actions run, not after the cache's folder.
		if c.Source == filepath.Base(dir) {
			if c.Job == c.Source {
				c.Job = m.name()
			}
			c.Source = m.name()
		}
	}
	nameConfigs(found.Configs, madeBy)
	slices.SortStableFunc(found.Configs, func(a, b model.Config) int { // files were read in order of name, which puts 16 before 2
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), a.Concurrency-b.Concurrency, cmp.Compare(a.Rate, b.Rate))
	})
	return found, nil
}

// addProvenance gives a config the date on which its Actions run was created, which a re-run does not change, and the run's commit
// if it names none. An InferenceX row states neither, so it gets both too, for the export that writes it back.
func (m *Mirror) addProvenance(c *model.Config) {
	run := m.record.Run.Value
	p := &c.Provenance
	p.Date = run.Created.UTC()
	p.Commit = cmp.Or(p.Commit, display.Printable(run.Commit))
	for i := range c.Trials {
		if t := &c.Trials[i]; t.InferenceXRow != "" {
			row := t.InferenceXRow.Fields().With("date", model.ValueOf(p.Date)).With("commit", model.ValueOf(p.Commit))
			t.InferenceXRow = model.ValueOf(row)
		}
	}
}

// uploadOf returns the artifact that a config came from. It is zero if that cannot be told.
func uploadOf(c *model.Config, dir string, fetched map[string]upload) upload {
	if len(c.Trials) > 0 {
		link, _, _ := strings.Cut(strings.TrimPrefix(c.Trials[0].File, dir+"/"), "/")
		if u, ok := fetched[link]; ok {
			return u
		}
	}
	if len(fetched) == 1 {
		for _, u := range fetched {
			return u
		}
	}
	return fetched[c.Source]
}

// ArtifactName is the name of the artifact that a file in the cache holds.
func ArtifactName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".zip") }

// linkName turns an artifact's name, which is untrusted, into a safe name for its symlink: no slash, no leading dot, not too
// long.
func linkName(artifact string) string {
	const longest = 240 // bytes, with room for the extension
	name := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-=,+@() ", r)) {
			return r
		}
		return '_'
	}, artifact)
	name = strings.TrimLeft(name, ".")
	if name != artifact || name == "" || len(name) > longest {
		hash := model.Hash(artifact)
		name = name[:min(len(name), longest-len(hash)-1)] + "_" + hash
	}
	return name + ".zip"
}

// linkArtifacts gives the folder of results a symlink to each fetched artifact, and removes any other symlink.
func (m *Mirror) linkArtifacts(fetched map[string]upload) error {
	dir := m.cache.resultsDir()
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, wanted := fetched[entry.Name()]; wanted || entry.Type() != fs.ModeSymlink {
			continue
		}
		if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for name, u := range fetched {
		link := filepath.Join(dir, name)
		target, err := filepath.Rel(dir, m.cache.artifactFile(u.ID))
		if err != nil {
			return err
		}
		if present, _ := os.Readlink(link); present == target { // a link that is missing is made now
			continue
		}
		if err := renameio.Symlink(target, link); err != nil {
			return err
		}
	}
	return nil
}
