package runner

import (
	"debug/buildinfo"
	"fmt"
	"os"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/executor/registry"
	"sweeptui/runner/supervisor"
)

// upgrade replaces the run's binary (the copy of sweeptui that its supervisor and jobs execute) with this program, if this one is
// newer. It is called before more work is requested, since an older binary would ignore the settings that it does not know. Jobs
// that have started go on undisturbed.
func upgrade(run *store.Run, plan *model.Plan) error {
	binary, err := newerBinary(run)
	if binary == "" || err != nil {
		return err
	}
	// The new supervisor will start here, so this host must be one from which it can work.
	if err := registry.For(plan).Reach(run, plan); err != nil {
		return fmt.Errorf("this sweeptui is newer than the run's, and cannot take over from here: %w", err)
	}
	// The binary goes first, so that whoever starts the next supervisor starts the new one.
	if err := run.ReplaceBinary(binary); err != nil {
		return err
	}
	if err := supervisor.Dismiss(run); err != nil { // ends the old supervisor, but not its jobs
		return err
	}
	return Wake(run) // starts a new supervisor, if work is left
}

// newerBinary returns the path of this program if it should replace the run's binary, or else nothing.
func newerBinary(run *store.Run) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	same, err := run.HasBinary(self)
	if same || err != nil {
		return "", err
	}
	if !supersedes(buildOf(self), buildOf(run.Binary())) {
		return "", nil
	}
	return self, nil
}

// A build is what Go has recorded of how a binary was made. Each field may be empty.
type build struct {
	platform   string
	commitTime string // RFC 3339 in UTC, so it sorts as text
}

func buildOf(binary string) build {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return build{}
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	return build{platform: settings["GOOS"] + "/" + settings["GOARCH"], commitTime: settings["vcs.time"]}
}

// supersedes reports whether our build should replace the run's. Ours counts as newer unless its commit is known to be
// older. A build for another platform never replaces the run's, since it could not run on the same nodes.
func supersedes(ours, theirs build) bool {
	if theirs.platform != "" && ours.platform != theirs.platform {
		return false
	}
	return ours.commitTime == "" || ours.commitTime >= theirs.commitTime
}
