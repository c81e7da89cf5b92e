package job

import (
	"slices"

	"sweeptui/runner/proc"
)

// remoteStarters are programs that start a server whose processes are not our descendants. Its work cannot be seen
// from here, and it may rightly hold the job's ports.
var remoteStarters = []string{
	"docker", "docker-compose", "podman", "nerdctl", "ctr", "kubectl", "oc", "helm", "systemd-run", "systemctl", "sudo", "tmux: client",
	"ssh", "pdsh", "srun", "salloc", "sbatch", "mpirun", "mpiexec", "prterun", "ray", "modal", "sky",
}

func isRemoteStarter(p proc.Process) bool { return slices.Contains(remoteStarters, p.Name) }

func hasRemoteStarter(processes []proc.Process) bool {
	return slices.ContainsFunc(processes, isRemoteStarter)
}

// followsLog reports whether a process is one that a command uses to wait on a server that runs somewhere else.
func followsLog(p proc.Process) bool { return p.Name == "tail" || p.Name == "journalctl" }
