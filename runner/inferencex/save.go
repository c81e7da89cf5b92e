package inferencex

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sweeptui/model/redact"
	"sweeptui/results/store"
	"sweeptui/runner/job"
)

// A launcher (InferenceX's script that starts a server and measures it) runs in a copy of the InferenceX checkout, which is
// deleted afterwards. This file first saves the logs and results that the launcher left there. The copy is the Workspace of a
// ciRunner, our stand-in for the GitHub Actions runner that a launcher expects.

// savedDir, in an attempt's directory, holds the saved files.
const savedDir = "saved"

// worthSaving are the files and directories in which launchers leave logs and results.
var worthSaving = []string{
	"*.json", "*.log", "sample*.jsonl", "gpu_metrics*", "slurm*.out", "slurm*.err", "multinode_server_logs.tar.gz", "srt-single-node-logs.tar.gz",
	"results", "LOGS", "benchmark_logs", "benchmark_artifacts", "outputs/*/logs", "*/outputs/*/logs",
}

// newFiles lists the files worth saving that did not come with the copy, by their path in it.
func (runner *ciRunner) newFiles() map[string]job.FileVersion {
	files := map[string]job.FileVersion{}
	copied := os.DirFS(runner.Workspace)
	for _, pattern := range worthSaving {
		matches, _ := fs.Glob(copied, pattern) // it is well formed
		for _, match := range matches {
			_ = fs.WalkDir(copied, match, func(path string, _ fs.DirEntry, _ error) error {
				if info, err := fs.Lstat(copied, path); err == nil && info.Mode().IsRegular() && job.VersionOf(info) != runner.InitialFiles[path] {
					files[path] = job.VersionOf(info)
				}
				return nil // a container may leave what we cannot read
			})
		}
	}
	return files
}

// save copies what the launcher left into the attempt's directory, with secrets masked.
func (runner *ciRunner) save(attempt store.Attempt, masker redact.Masker) error {
	err := attempt.MakeOutputDir(savedDir)
	if err != nil {
		return err
	}
	for path, v := range runner.newFiles() {
		to := attempt.Path(savedDir, strings.TrimSuffix(path, ".tar.gz"))
		if path == serverLog+".log" {
			to = attempt.LogPath(serverLog)
		}
		// The saved file keeps its modification time: a later call skips it by that, and readEval sorts by it.
		modified := time.Unix(0, v.Modified)
		if info, statErr := os.Stat(to); statErr == nil && info.ModTime().Equal(modified) {
			continue
		}
		from, openErr := os.Open(filepath.Join(runner.Workspace, path))
		if openErr != nil {
			continue
		}
		saveAs := saver.file
		if strings.HasSuffix(path, ".tar.gz") {
			saveAs = saver.archive
		}
		saveErr := saveAs(saver{attempt, masker}, to, from)
		from.Close()
		if saveErr == nil {
			saveErr = os.Chtimes(to, modified, modified)
		}
		err = cmp.Or(err, saveErr)
	}
	return err
}

// serverLog names the one log that is saved beside the attempt's own logs, where viewers show it.
const serverLog = "server"

// A saver writes files into a run, with secrets masked, and as private as its logs.
type saver struct {
	attempt store.Attempt
	masker  redact.Masker
}

// maxResultSize is the largest result file that is read into memory to mask its secrets. A larger one is masked as a stream, like a log.
const maxResultSize = 256 << 20

func (s saver) file(to string, from io.Reader) error {
	return s.attempt.ReplaceOutput(to, func(w io.Writer) error {
		if !slices.Contains([]string{".json", ".jsonl", ".csv"}, filepath.Ext(to)) {
			return s.masker.Copy(w, from)
		}
		data, err := io.ReadAll(io.LimitReader(from, maxResultSize))
		if err != nil {
			return err
		}
		if len(data) == maxResultSize {
			return s.masker.Copy(w, io.MultiReader(bytes.NewReader(data), from))
		}
		_, err = w.Write(s.masker.MaskResult(data))
		return err
	})
}

// archive unpacks a .tar.gz into dir, because compressed logs can be neither masked nor searched for a failure's cause.
func (s saver) archive(dir string, from io.Reader) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(from)
	archive := tar.NewReader(unzipped)
	for err == nil {
		var member *tar.Header
		member, err = archive.Next()
		if err == nil && member.Typeflag == tar.TypeReg {
			err = s.file(filepath.Join(dir, filepath.Clean("/"+member.Name)), truncatedReader{archive})
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // a cancel may have cut it short
		return nil
	}
	return err
}

// A truncatedReader treats an unexpected EOF as the end, so that the last file of a truncated archive is still saved.
type truncatedReader struct{ io.Reader }

func (c truncatedReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}
