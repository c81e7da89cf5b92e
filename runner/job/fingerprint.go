package job

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// A fingerprinter computes fingerprints: what a job's trials really ran on, such as the GPU model, the server's version
// and hashes of files. Only trials with the same fingerprint are pooled. "Named files" are the small files that a command
// mentions, such as a config file (see named_files.go).
type fingerprinter struct {
	job         *model.Job
	recorder    *recorder // has the run's state, with the job's earlier attempts and trials
	hasher      *fileHasher
	serverFiles *namedFiles
	clientFiles *namedFiles

	// These describe the server's current start.
	base            model.Fingerprint // includes the hashes of scripts, and of the files that the sweep lists under inputs
	namedFileHashes map[string]string // hashes of the named files of the server's commands
}

func newFingerprinter(job *model.Job, recorder *recorder, inputDir string) *fingerprinter {
	hasher := &fileHasher{inputDir: inputDir, sums: map[hashedFile]string{}}
	return &fingerprinter{
		job:         job,
		recorder:    recorder,
		hasher:      hasher,
		serverFiles: findNamedFiles(hasher, serverNames(job)),
		clientFiles: findNamedFiles(hasher, namesIn(job.Client.String())),
	}
}

// hashServerFiles begins the fingerprint of a start, with the files that the server is about to read.
func (f *fingerprinter) hashServerFiles() error {
	files, err := f.hasher.hashScriptsAndInputs(f.job)
	f.base = model.Fingerprint{Files: files}
	f.namedFileHashes = f.serverFiles.hashes()
	return err
}

// ofServer returns the fingerprint of the current start.
func (f *fingerprinter) ofServer() model.Fingerprint { return withFiles(f.base, f.namedFileHashes) }

// ofPoint adds to the server's fingerprint the files that are read anew for each trial of a load point,
// and returns a hash of the whole.
func (f *fingerprinter) ofPoint(p *model.LoadPoint) string {
	perTrial := map[string]string{}
	f.hasher.addScripts(perTrial, f.job.Client)
	for _, path := range p.Load.Files() {
		if sum, err := f.hasher.hash(path); err == nil { // the trial itself reports an unreadable file
			perTrial[path] = sum
		}
	}
	withoutNamed := model.Hash(withFiles(f.base, perTrial))
	full := model.Hash(withFiles(f.base, f.namedFileHashes, f.clientFiles.hashes(), perTrial))
	if withoutNamed != full && f.canKeepLegacyFingerprint(withoutNamed) {
		return withoutNamed
	}
	return full
}

// canKeepLegacyFingerprint reports whether new trials may use a fingerprint that leaves out named files, as older versions of
// sweeptui computed it. They may if the job already has trials with it, and no named file has been modified since.
func (f *fingerprinter) canKeepLegacyFingerprint(withoutNamed string) bool {
	history := f.recorder.job
	for _, c := range f.recorder.state.Configs(history, nil) {
		if len(c.Trials) == 0 || c.Trials[0].Fingerprint != withoutNamed {
			continue
		}
		number := c.Trials[0].Attempt
		if number < 1 || number > len(history.Attempts) || history.Attempts[number-1].Started == nil {
			return false
		}
		started := history.Attempts[number-1].Started.Time
		return !f.serverFiles.modifiedSince(started) && !f.clientFiles.modifiedSince(started)
	}
	return false
}

// withFiles returns a copy of a fingerprint with more file hashes added.
func withFiles(fingerprint model.Fingerprint, more ...map[string]string) model.Fingerprint {
	fingerprint.Files = maps.Clone(fingerprint.Files)
	for _, files := range more {
		maps.Copy(fingerprint.Files, files)
	}
	return fingerprint
}

// A fileHasher hashes the files that a job runs on. It reads each version of a file once.
type fileHasher struct {
	inputDir string // empty for the current directory
	sums     map[hashedFile]string
}

type hashedFile struct {
	path    string
	version FileVersion // changes when the file is modified
}

// hash returns a file's SHA-256.
func (h *fileHasher) hash(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	key := hashedFile{path, VersionOf(info)}
	if h.sums[key] == "" {
		sum := sha256.New()
		if _, err := io.Copy(sum, file); err != nil {
			return "", err
		}
		h.sums[key] = hex.EncodeToString(sum.Sum(nil))
	}
	return h.sums[key], nil
}

// hashScriptsAndInputs hashes the scripts and inputs that the server reads as it starts.
func (h *fileHasher) hashScriptsAndInputs(job *model.Job) (map[string]string, error) {
	hashes := map[string]string{}
	h.addScripts(hashes, job.Setup)
	if job.Server != nil {
		for _, c := range job.Server.Commands {
			h.addScripts(hashes, c.Text)
		}
	}
	for _, input := range job.Inputs {
		sum, err := h.hashInput(input)
		if err != nil {
			return nil, err
		}
		hashes[input] = sum
	}
	return hashes, nil
}

// scriptName matches a path that ends in .sh or .py: in double quotes, in single quotes, or bare with any spaces escaped.
var scriptName = lazy.Regexp(`"[^"]+\.(?:sh|py)"|'[^']+\.(?:sh|py)'|(?:\\ |[^\s"'=;|&<>()])+\.(?:sh|py)\b`)

// addScripts adds the .sh and .py files that a command names. A missing file is skipped, since it may be in a container.
func (h *fileHasher) addScripts(hashes map[string]string, text model.Template) {
	for _, quoted := range scriptName().FindAllString(text.String(), -1) {
		name := strings.ReplaceAll(strings.Trim(quoted, `"'`), `\ `, " ")
		// Quotes may hold one name with spaces, or a whole command.
		for _, name := range append([]string{name}, scriptName().FindAllString(name, -1)...) {
			if sum, err := h.hash(expandPath(name)); err == nil {
				hashes[name] = sum
			}
		}
	}
}

// expandPath fills in variables and ~, as the shell will.
func expandPath(name string) string {
	path := os.ExpandEnv(name)
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}

// hashInput gives one hash for an entry of the sweep's inputs, since a folder can hold more files than an event should list.
func (h *fileHasher) hashInput(input string) (string, error) {
	root := ""
	if h.inputDir != "" {
		root = h.inputDir + "/"
	}
	files, err := InputFiles(root + input)
	if err != nil {
		return "", err
	}
	sums := map[string]string{}
	for _, file := range files {
		sum, err := h.hash(file)
		if err != nil {
			return "", err
		}
		sums[filepath.Clean(strings.TrimPrefix(file, root))] = sum
	}
	return model.Hash(sums), nil
}

// InputFiles lists the files that an entry of the sweep's inputs stands for. The entry is a file, a glob or a directory.
func InputFiles(pattern string) ([]string, error) {
	matches := []string{pattern}
	if _, err := os.Stat(pattern); err != nil {
		matches, _ = filepath.Glob(pattern) // a malformed pattern matches nothing
		if len(matches) == 0 {
			return nil, fmt.Errorf("inputs: %w", err)
		}
	}
	var files []string
	for _, match := range matches {
		// The trailing dot makes the walk follow a link to a directory.
		if info, err := os.Stat(match); err == nil && info.IsDir() {
			match += "/."
		}
		err := filepath.WalkDir(match, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "__pycache__") {
				return fs.SkipDir
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files = append(files, path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
