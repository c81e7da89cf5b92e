package job

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sweeptui/model"
	"sweeptui/runner/proc"
)

// A portGuard notices a process that the job did not start on one of the job's ports. With SO_REUSEPORT
// such a process can join at any time, and then answers a share of the requests. It needs Linux's /proc.
type portGuard struct {
	firstPort int  // of the job's blockSize consecutive ports
	detached  bool // the job has a server.stop command, which suggests a server that is not our descendant

	mu      sync.Mutex
	checked map[string]bool // sockets that have been examined already
	taken   *Failure        // set once another program has been seen
}

// check returns a failure if it sees another program on one of the ports, and the same failure on every later call.
func (g *portGuard) check() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for port, sockets := range listeningSockets(g.firstPort) {
		isNew := slices.ContainsFunc(sockets, func(socket string) bool { return !g.checked[socket] })
		if isNew && g.taken == nil && g.hasForeignListener(port, sockets) {
			g.taken = portTaken(port)
		}
		for _, socket := range sockets {
			g.checked[socket] = true
		}
	}
	if g.taken != nil {
		return g.taken
	}
	return nil
}

// hasForeignListener reports whether one of a port's sockets belongs to a process that the job did not start. If the server
// may run outside our process tree, such a socket counts only when one of our own processes listens on the port too.
func (g *portGuard) hasForeignListener(port int, sockets []string) bool {
	ours := proc.Descendants()
	held, ok := openFiles(ours)
	if !ok {
		return false
	}
	// List them again, since a socket of ours that has just closed would otherwise look foreign.
	stillOpen := listeningSockets(g.firstPort)[port]
	foreign := slices.ContainsFunc(sockets, func(socket string) bool { return !held[socket] && slices.Contains(stillOpen, socket) })
	shared := slices.ContainsFunc(sockets, func(socket string) bool { return held[socket] })
	detached := g.detached || mayRunDetached(ours)
	return foreign && (shared || !detached)
}

// watch checks the ports while a trial runs.
func (g *portGuard) watch(ctx context.Context) error { return poll(ctx, watchInterval, g.check) }

// review marks a finished trial as invalid if another program has shared a port.
func (g *portGuard) review(result *model.Trial) error {
	err := g.check()
	if err != nil {
		result.Invalid = "another server shared its port"
		result.FirstError = g.taken.Text
	}
	return err
}

// listeningSockets lists the TCP sockets that listen on a block of ports, by port, named as links in /proc/PID/fd are.
func listeningSockets(firstPort int) map[int][]string {
	const localAddress, state, inode = 1, 3, 9 // columns
	const listening = "0A"                     // TCP_LISTEN, in hex
	sockets := map[int][]string{}
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, err := os.Open(path)
		if err != nil {
			continue // IPv6 may be off
		}
		rows := bufio.NewScanner(table)
		rows.Scan() // the header
		for rows.Scan() {
			fields := strings.Fields(rows.Text())
			// Listeners come first, and thousands of connections may follow.
			if len(fields) <= inode || fields[state] != listening {
				break
			}
			_, hex, _ := strings.Cut(fields[localAddress], ":")
			port, err := strconv.ParseInt(hex, 16, 32)
			if err == nil && int(port) >= firstPort && int(port) < firstPort+blockSize {
				sockets[int(port)] = append(sockets[int(port)], "socket:["+fields[inode]+"]")
			}
		}
		table.Close()
	}
	return sockets
}

// openFiles returns what the processes have open. ok is false if we may not look into one of them.
func openFiles(processes []proc.Process) (files map[string]bool, ok bool) {
	files = map[string]bool{}
	for _, p := range processes {
		dir := fmt.Sprintf("/proc/%d/fd/", p.PID)
		entries, err := os.ReadDir(dir)
		if os.IsPermission(err) {
			return nil, false
		}
		for _, entry := range entries {
			target, err := os.Readlink(dir + entry.Name())
			if os.IsPermission(err) {
				return nil, false
			}
			files[target] = true
		}
	}
	return files, true
}
