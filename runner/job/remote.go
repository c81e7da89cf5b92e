package job

import (
	"path/filepath"
	"slices"
	"strings"

	"sweeptui/runner/proc"
)

// detachingPrograms ask a daemon to run a command, perhaps on this host. The command is then the job's but not its descendant,
// so it may rightly hold the job's ports and GPUs. What sudo starts stays a descendant, and so do mpirun's ranks on this host.
var detachingPrograms = []string{
	"docker", "docker-compose", "podman", "nerdctl", "ctr", "kubectl", "oc", "helm", "systemd-run", "systemctl", "journalctl",
	"tmux: client", "ssh", "pdsh", "srun", "sbatch", "ray",
}

// waitingPrograms may sit idle while a server starts on another host, waits in a queue, or writes to a log. Unlike
// detachingPrograms, they start nothing on this host outside the job's process tree.
var waitingPrograms = []string{"mpirun", "mpiexec", "prterun", "salloc", "modal", "sky", "tail"}

// mayRunDetached reports whether a part of the job may be running on this host outside the job's process tree.
func mayRunDetached(processes []proc.Process) bool {
	return slices.ContainsFunc(processes, func(p proc.Process) bool { return slices.Contains(detachingPrograms, p.Name) })
}

// namesDetachingProgram is mayRunDetached for a command that has not started yet.
func namesDetachingProgram(command string) bool {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()`'\"", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		name := filepath.Base(word)
		return name == "tmux" || slices.Contains(detachingPrograms, name)
	})
}

// hidesWork reports whether a process may be idle while the server works where its use of CPU and disk cannot be seen.
func hidesWork(p proc.Process) bool {
	return slices.Contains(detachingPrograms, p.Name) || slices.Contains(waitingPrograms, p.Name)
}
