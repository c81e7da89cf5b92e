package formats

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/parallel"
)

// Options adjust [Read]. The zero value will do.
type Options struct {
	Progress func(done, total int) // in files; calls come one at a time
	Claim    Claim
	// PreferSaved leaves out console output and tables if a tool has also saved a result file, since they may hold a warm-up too.
	PreferSaved bool
}

// A Claim is called for each folder, and returns true if the caller will read that folder itself, so that [Read] skips it.
// For a folder in a zip, archive holds its files.
type Claim func(dir string, archive fs.FS) bool

// Found is what [Read] found under its paths.
type Found struct {
	Sets     []*model.Results // all other tools' configs as one set, then a set for each sweeptui export
	Files    []string
	Problems []string // broken results in folders and zips, each with its cause
}

// Read reads result files, folders and zips. Each of the paths is called a root. A root that yields nothing is an error, and
// so is a root that is a broken file. The error is [ErrNotResult] if nothing there was meant as a result.
func Read(paths []string, o Options) (Found, error) {
	roots, top, err := findRoots(paths)
	if err != nil {
		return Found{}, err
	}
	sources, err := listSources(roots, top, o.Claim)
	if err != nil {
		return Found{}, err
	}
	files, fileErrors := readFiles(sources, o.Progress)
	if o.PreferSaved {
		dropPrinted(files, fileErrors)
	}
	problems, err := checkErrors(roots, files, fileErrors)
	if err != nil {
		return Found{}, err
	}

	found := Found{Problems: problems, Files: make([]string, 0, len(files))}
	records := make([]*record, 0, len(files)) // other tools' trials, which assemble groups into configs
	var exported []*model.Results
	seen := map[string]bool{}
	for i := range files {
		f := &files[i]
		if !f.hasResults() {
			continue
		}
		if len(roots) > 1 { // one root may lie inside another
			path := f.absolutePath()
			if seen[path] {
				continue
			}
			seen[path] = true
		}
		found.Files = append(found.Files, f.path)
		records = append(records, f.records...)
		if f.exported != nil {
			exported = append(exported, f.exported)
		}
	}
	if len(records) > 0 {
		found.Sets = append(found.Sets, assemble(records))
	}
	found.Sets = append(found.Sets, exported...)
	return found, nil
}

// ReadFile returns the configs under one path. See [Read] for its errors.
func ReadFile(path string) (configs []model.Config, err error) {
	found, err := Read([]string{path}, Options{})
	for _, set := range found.Sets {
		configs = append(configs, set.Configs...)
	}
	return configs, err
}

// dropPrinted discards the results of console output and tables, whose figures are rounded, if some other file has a saved result.
func dropPrinted(files []file, fileErrors []error) {
	isPrinted := func(f file) bool { return len(f.records) > 0 && f.records[0].figuresRounded }
	if !slices.ContainsFunc(files, func(f file) bool { return f.hasResults() && !isPrinted(f) }) {
		return
	}
	for i := range files {
		if isPrinted(files[i]) {
			files[i].records = nil
			fileErrors[i] = nil
		}
	}
}

// checkErrors lists the broken results in folders and zips. It returns an error for a broken file that the user named
// directly, and for a root without results. fileErrors[i] is the error from reading files[i].
func checkErrors(roots []*root, files []file, fileErrors []error) (problems []string, err error) {
	hasResult := map[*root]bool{}
	firstError := map[*root]error{}
	for i, fileErr := range fileErrors {
		f := &files[i]
		if f.hasResults() {
			hasResult[f.root] = true
		}
		if fileErr == nil || errors.Is(fileErr, ErrNotResult) && !f.isNamedByUser() {
			continue
		}
		fileErr = fmt.Errorf("%s: %w", display.Printable(f.path), fileErr)
		if f.isNamedByUser() {
			return nil, fileErr
		}
		problems = append(problems, safeText(fileErr.Error()))
		if firstError[f.root] == nil {
			firstError[f.root] = fileErr
		}
	}
	for _, r := range roots {
		if hasResult[r] || r.claimed {
			continue
		}
		if fileErr := firstError[r]; fileErr != nil {
			return nil, fmt.Errorf("%s has no result that can be read: %w", display.Printable(r.path), fileErr)
		}
		return nil, fmt.Errorf("%s: %w in it; %s", display.Printable(r.path), ErrNotResult, knownFormats)
	}
	return problems, nil
}

// absolutePath is the full path of a source, which is a file found under a root, on disk or in a zip.
func (s *source) absolutePath() string {
	below, _ := filepath.Rel(s.root.path, s.path) // cannot fail, since the root holds the source
	return filepath.Join(s.root.absolute, below)
}

func readFiles(sources []source, progress func(done, total int)) ([]file, []error) {
	files := make([]file, len(sources))
	fileErrors := make([]error, len(sources))
	var reporting sync.Mutex
	done := 0
	parallel.ForEach(len(files), func(i int) {
		files[i].source = &sources[i]
		fileErrors[i] = files[i].read()
		if progress != nil {
			reporting.Lock()
			defer reporting.Unlock()
			done++
			progress(done, len(files))
		}
	})
	return files, fileErrors
}
