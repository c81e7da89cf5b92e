package job

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
)

func findAllocation(plan *model.Plan) (Allocation, error) {
	host, _ := os.Hostname() // it is only shown
	loopback := []string{"127.0.0.1"}
	if plan.Executor != model.ExecutorSlurm {
		return Allocation{Host: host, Hosts: loopback, Addresses: loopback}, nil
	}
	host = cmp.Or(os.Getenv("SLURMD_NODENAME"), host)
	hosts, err := findHosts(host)
	return Allocation{Host: host, Hosts: hosts, Addresses: findAddresses(hosts), SignalLag: 2 * time.Second}, err
}

func findHosts(host string) ([]string, error) {
	nodes := cmp.Or(os.Getenv("SLURM_JOB_NODELIST"), host)
	if !strings.ContainsAny(nodes, "[,") {
		return []string{nodes}, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, "scontrol", "show", "hostnames", nodes).Output()
	if hosts := strings.Fields(string(out)); err == nil && len(hosts) > 0 {
		return hosts, nil
	}
	return []string{host}, fmt.Errorf("scontrol could not list the job's nodes: %w", err)
}

// findAddresses returns where each node can be reached from the others, since its name need not be in DNS.
func findAddresses(hosts []string) []string {
	if len(hosts) == 1 {
		return []string{"127.0.0.1"}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	// Without an answer the names stand, as they do in Slurm unless a site says otherwise.
	out, _ := exec.CommandContext(ctx, "sinfo", "--noheader", "--all", "--Node", "--nodes="+strings.Join(hosts, ","), "--format=%N %o").Output()
	addresses := slices.Clone(hosts)
	for line := range strings.Lines(string(out)) {
		name, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		if i := slices.Index(hosts, name); i >= 0 {
			addresses[i] = address
		}
	}
	return addresses
}
