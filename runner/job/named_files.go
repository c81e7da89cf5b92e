package job

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/model/redact"
)

// This file finds the "named files" of a job: small files that its commands mention, such as an engine's configuration file. Their
// hashes go into the fingerprint, so that trials from before and after an edit of such a file are not pooled.

const (
	// maxNamedFileSize leaves out model weights, which would take minutes to hash.
	maxNamedFileSize = 16 << 20
	// outputFileChanges: a file that has changed this often in one attempt is being written by the job, not edited by its user.
	outputFileChanges = 2
)

var (
	// shellToken matches a word with its quoted parts, a redirection, or what ends a simple command.
	shellToken = lazy.Regexp(`(?:"[^"]*"|'[^']*'|\\(?s:.)|[^\s"'\\;|&<>()` + "`" + `])+|[<>]+[&|]?|[;|&()\n` + "`" + `]`)
	// nameSeparator splits a word that holds a file name among other text: --config=a.yaml, a.yaml:/b.yaml, @args, JSON.
	nameSeparator = lazy.Regexp(`[\s=:,@"'()\[\]]+`)
	unquote       = strings.NewReplacer(`"`, "", "'", "", `\ `, " ", "\\\n", "")

	// nonReaders are programs that write the files in their arguments, or ignore the files' content.
	nonReaders = []string{"tee", "touch", "rm", "mkdir", "echo", "printf", "flock", "test", "[", "[[", "wc"}
	keywords   = []string{"if", "then", "else", "elif", "while", "until", "do", "!", "{", "exec"}
	// outputFlag matches a flag that names a file to write, such as -o, --log-file or --output=.
	outputFlag = lazy.Regexp(`^(-o|--?([\w-]+[-_])?(log|out|output|result|results|save|export|pid|report)([-_]?(file|filename|path|json|csv|to))?)(=|$)`)
	// notInput matches logs, and credentials: a new key changes no result, and its hash should not be saved.
	notInput = lazy.Regexp(`(?i)\.(log|out|err|pid|lock|pem)$|(^|[^a-z])(key|apikey|token|secret|password|credentials)([^a-z]|$)`)
)

// namesIn lists the words of a script that may be files that it reads. It is no shell parser, and need not be:
// a word counts only if there is such a file.
// Words that follow a > or an output flag are left out. After a cd, each word is also tried in that directory.
func namesIn(script string) []string {
	var names, dirs, written []string
	program, previous := "", ""
	for _, token := range shellToken().FindAllString(script, -1) {
		word := unquote.Replace(token)
		endsCommand := len(token) == 1 && strings.Contains(";|&()\n`", token)
		followsOutputFlag := outputFlag().MatchString(previous) && !strings.Contains(previous, "=")
		switch {
		case endsCommand:
			program = ""
		case strings.HasPrefix(previous, ">") || followsOutputFlag:
			written = append(written, word)
		case program == "cd":
			dirs = append(dirs, word)
		case outputFlag().MatchString(word) || slices.Contains(nonReaders, program): // not an input
		default:
			names = append(names, word)
			names = append(names, nameSeparator().Split(token, -1)...)
			if program == "" && !slices.Contains(keywords, word) {
				program = word
			}
		}
		previous = token
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || slices.Contains(written, name) })
	for _, name := range slices.Clone(names) {
		for _, dir := range dirs {
			names = append(names, filepath.Join(dir, name))
		}
	}
	return names
}

// namedFiles tracks the hashes of a set of named files.
type namedFiles struct {
	hasher *fileHasher
	files  []*namedFile
}

type namedFile struct {
	name    string
	sum     string
	changes int
}

// findNamedFiles keeps the names that are small files now. A file that appears later is an output of the job.
func findNamedFiles(hasher *fileHasher, names []string) *namedFiles {
	n := &namedFiles{hasher: hasher}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		path := expandPath(name)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxNamedFileSize {
			continue
		}
		isSystem := strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/") || strings.HasPrefix(path, "/dev/std")
		if !isSystem && !notInput().MatchString(filepath.Base(path)) {
			n.files = append(n.files, &namedFile{name: name})
		}
	}
	return n
}

// hashes returns the files' hashes as they are now, by name.
func (n *namedFiles) hashes() map[string]string {
	hashes := map[string]string{}
	for _, file := range n.files {
		sum, _ := n.hasher.hash(expandPath(file.name)) // one that has gone has no hash
		if file.sum != "" && sum != "" && sum != file.sum {
			file.changes++
		}
		file.sum = sum
		if sum != "" && file.changes < outputFileChanges {
			hashes[file.name] = sum
		}
	}
	return hashes
}

// modifiedSince reports whether any of the files is newer than a time.
func (n *namedFiles) modifiedSince(when time.Time) bool {
	return slices.ContainsFunc(n.files, func(file *namedFile) bool {
		info, err := os.Stat(expandPath(file.name))
		return err != nil || info.ModTime().After(when)
	})
}

// serverNames lists the possible file names in a job's setup script, environment variables and server commands.
func serverNames(job *model.Job) []string {
	script := job.Setup.String()
	if job.Server != nil {
		for _, c := range job.Server.Commands {
			script += "\n" + c.Text.String()
		}
	}
	names := namesIn(script)
	for _, v := range job.Env {
		// A variable such as LOG_FILE names an output, just as the flag --log_file would.
		flag := "--" + strings.ToLower(v.Name)
		if !outputFlag().MatchString(flag) && !redact.IsSecret(v.Name, v.Value.String()) {
			names = append(names, v.Value.String())
		}
	}
	return names
}
