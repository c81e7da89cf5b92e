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
	// PreferSaved leaves out logs and hand-made tables if there is a saved result, since they may also hold a warm-up.
	PreferSaved bool
}

// A Claim is called for each folder, and returns true if the caller will read that folder itself, so that [Read] skips it.
// For a folder in a zip, archive holds its files.
type Claim func(dir string, archive fs.FS) bool

// Found is what some paths hold.
type Found struct {
	Sets     []*model.Results // other tools' configs as one set, then each file that states pooled configs
	Files    []string
	Problems []string // broken results in folders and zips, each with its cause
}

// Read reads result files, folders and zips. A path that yields nothing is an error, and so is any
// fault in a file that is named. The error is [ErrNotResult] if nothing there was meant as a result.
func Read(paths []string, o Options) (Found, error) {
	roots, top, err := findRoots(paths)
	if err != nil {
		return Found{}, err
	}
	sources, err := list(roots, top, o.Claim)
	if err != nil {
		return Found{}, err
	}
	files, faults := readFiles(sources, o.Progress)
	if o.PreferSaved {
		dropPrinted(files, faults)
	}
	problems, err := checkFaults(roots, files, faults)
	if err != nil {
		return Found{}, err
	}

	found := Found{Problems: problems, Files: make([]string, 0, len(files))}
	records := make([]*record, 0, len(files))
	var pooled []*model.Results
	seen := map[string]bool{}
	for i := range files {
		f := &files[i]
		if !f.found() {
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
		if f.pooled != nil {
			pooled = append(pooled, f.pooled)
		}
	}
	if len(records) > 0 {
		found.Sets = append(found.Sets, assemble(records))
	}
	found.Sets = append(found.Sets, pooled...)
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

// dropPrinted forgets the files whose figures are rounded, provided that some other file has a result.
func dropPrinted(files []file, faults []error) {
	isPrinted := func(f file) bool { return len(f.records) > 0 && f.records[0].rounded }
	if !slices.ContainsFunc(files, func(f file) bool { return f.found() && !isPrinted(f) }) {
		return
	}
	for i := range files {
		if isPrinted(files[i]) {
			files[i].records = nil
			faults[i] = nil
		}
	}
}

// checkFaults lists the broken results in folders and zips. A fault in a named file is an error, and so is a root without results.
func checkFaults(roots []*root, files []file, faults []error) (problems []string, err error) {
	hasResult := map[*root]bool{}
	firstFault := map[*root]error{}
	for i, fault := range faults {
		f := &files[i]
		if f.found() {
			hasResult[f.root] = true
		}
		if fault == nil || errors.Is(fault, ErrNotResult) && !f.named() {
			continue
		}
		fault = fmt.Errorf("%s: %w", display.Printable(f.path), fault)
		if f.named() {
			return nil, fault
		}
		problems = append(problems, safeText(fault.Error()))
		if firstFault[f.root] == nil {
			firstFault[f.root] = fault
		}
	}
	for _, r := range roots {
		if hasResult[r] || r.claimed {
			continue
		}
		if fault := firstFault[r]; fault != nil {
			return nil, fmt.Errorf("%s has no result that can be read: %w", display.Printable(r.path), fault)
		}
		return nil, fmt.Errorf("%s: %w in it; %s", display.Printable(r.path), ErrNotResult, knownFormats)
	}
	return problems, nil
}

func (s *source) absolutePath() string {
	below, _ := filepath.Rel(s.root.path, s.path) // cannot fail, since the root holds the source
	return filepath.Join(s.root.absolute, below)
}

func readFiles(sources []source, progress func(done, total int)) ([]file, []error) {
	files := make([]file, len(sources))
	faults := make([]error, len(sources))
	var reporting sync.Mutex
	done := 0
	parallel.ForEach(len(files), func(i int) {
		files[i].source = &sources[i]
		faults[i] = files[i].read()
		if progress != nil {
			reporting.Lock()
			defer reporting.Unlock()
			done++
			progress(done, len(files))
		}
	})
	return files, faults
}
