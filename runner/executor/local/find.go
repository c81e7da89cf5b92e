package local

import (
	"bytes"
	"fmt"

	"sweeptui/runner/executor"
	"sweeptui/runner/proc"
)

// idFormat joins a pid and its start time. Pids are reused, but the pair is unique.
const idFormat = "%d@%d"

func formatID(id proc.ID) string { return fmt.Sprintf(idFormat, id.PID, id.Started) }

// findProcesses returns the oldest live sweeptui process of each attempt, by the attempt's unique name. It tries the recorded pid
// first. If there is none, or that process was killed and another is still cleaning up, it searches the arguments of all processes
// for the name.
func findProcesses(handles []executor.Handle) map[string]proc.ID {
	found := make(map[string]proc.ID, len(handles))
	var missing []string
	for _, h := range handles {
		var id proc.ID
		if _, err := fmt.Sscanf(h.ID, idFormat, &id.PID, &id.Started); err == nil && id.Alive() {
			found[h.UniqueName] = id
		} else {
			missing = append(missing, h.UniqueName)
		}
	}
	if len(missing) == 0 {
		return found
	}
	for _, p := range proc.All() {
		if p.Name != "sweeptui" || p.Zombie {
			continue
		}
		args := proc.Args(p.PID)
		for _, uniqueName := range missing {
			if !bytes.Contains(args, []byte("\x00"+uniqueName+"\x00")) {
				continue
			}
			if oldest, ok := found[uniqueName]; !ok || p.Started < oldest.Started {
				found[uniqueName] = p.ID
			}
		}
	}
	return found
}
