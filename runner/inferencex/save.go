package inferencex

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/job"
)

// savedDir holds what is kept of the copy, in an attempt's directory.
const savedDir = "saved"

// worthSaving are the files and directories in which launchers leave logs and results.
var worthSaving = []string{
	"*.json", "*.log", "sample*.jsonl", "gpu_metrics*", "slurm*.out", "slurm*.err", "multinode_server_logs.tar.gz",
	"results", "LOGS", "benchmark_logs", "benchmark_artifacts", "outputs/*/logs", "*/outputs/*/logs",
}

// newFiles lists the files worth saving that did not come with the copy, by their path in it.
func (a *agent) newFiles() map[string]job.FileVersion {
	files := map[string]job.FileVersion{}
	copied := os.DirFS(a.Workspace)
	for _, pattern := range worthSaving {
		matches, _ := fs.Glob(copied, pattern) // it is well formed
		for _, match := range matches {
			_ = fs.WalkDir(copied, match, func(path string, _ fs.DirEntry, _ error) error {
				if info, err := fs.Lstat(copied, path); err == nil && info.Mode().IsRegular() && job.VersionOf(info) != a.Before[path] {
					files[path] = job.VersionOf(info)
				}
				return nil // a container may leave what we cannot read
			})
		}
	}
	return files
}

// save copies what the launcher left into the attempt's directory, with secrets masked.
func (a *agent) save(attempt store.Attempt, masker model.Masker) (err error) {
	for path, v := range a.newFiles() {
		to := attempt.Path(savedDir, strings.TrimSuffix(path, ".tar.gz"))
		if path == serverLog+".log" {
			to = attempt.LogPath(serverLog)
		}
		// The time tells a later call that it is saved, and tells the newest of an eval's files.
		modified := time.Unix(0, v.Modified)
		if info, statErr := os.Stat(to); statErr == nil && info.ModTime().Equal(modified) {
			continue
		}
		from, openErr := os.Open(filepath.Join(a.Workspace, path))
		if openErr != nil {
			continue
		}
		keep := saveFile
		if strings.HasSuffix(path, ".tar.gz") {
			keep = saveArchive
		}
		err = cmp.Or(err, keep(to, from, masker), os.Chtimes(to, modified, modified))
		from.Close()
	}
	return err
}

// serverLog is shown among the attempt's own logs.
const serverLog = "server"

func saveFile(to string, from io.Reader, masker model.Masker) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	return errors.Join(masker.Copy(file, from), file.Close())
}

// saveArchive unpacks, because secrets cannot be masked, nor causes found, in compressed logs.
func saveArchive(dir string, from io.Reader, masker model.Masker) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(from)
	archive := tar.NewReader(unzipped)
	for err == nil {
		var member *tar.Header
		member, err = archive.Next()
		if err == nil && member.Typeflag == tar.TypeReg {
			err = saveFile(filepath.Join(dir, filepath.Clean("/"+member.Name)), archive, masker)
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // a cancel may have cut it short
		return nil
	}
	return err
}
