package job

import (
	"slices"

	"sweeptui/runner/proc"
)

// remoteRunners are programs that run a server elsewhere, so that its processes are not our descendants. Its work cannot be seen
// from here, and it may rightly hold the job's ports.
var remoteRunners = []string{
	"docker", "docker-compose", "podman", "nerdctl", "ctr", "kubectl", "oc", "helm", "systemd-run", "systemctl", "sudo", "tmux: client",
	"ssh", "pdsh", "srun", "salloc", "sbatch", "mpirun", "mpiexec", "prterun", "ray", "modal", "sky",
}

func isRemoteRunner(p proc.Process) bool { return slices.Contains(remoteRunners, p.Name) }

func hasRemoteRunner(processes []proc.Process) bool {
	return slices.ContainsFunc(processes, isRemoteRunner)
}

// followsLog reports whether a process is one that a command uses to wait on a server that runs somewhere else.
func followsLog(p proc.Process) bool { return p.Name == "tail" || p.Name == "journalctl" }
