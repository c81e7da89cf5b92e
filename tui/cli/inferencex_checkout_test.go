package cli_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// This file has the fixture for the tests of `sweeptui inferencex`, which runs the CI matrix of the InferenceX benchmark from
// a git checkout of it. Each job runs a launcher: the checkout's script that starts a server and measures it.

// hubToken is the user's HF_TOKEN, which launchers must get and no run may keep.
const hubToken = "hf_standInTokenOfTheUser"

// A checkout is a user at the root of an InferenceX checkout whose launcher is a stand-in that makes up its figures.
type checkout struct {
	*testenv.User
	t     *testing.T
	stage string // a scratch folder outside the checkout. The launcher finds it in $STAGE, runs hooks from it, and saves its environment there
}

// newCheckout commits files and a launcher of the given name to a new repository.
func newCheckout(t *testing.T, u *testenv.User, launcher string, files map[string]string) *checkout {
	c := &checkout{u, t, t.TempDir()}
	u.Setenv("STAGE", c.stage)
	u.Setenv("HF_TOKEN", hubToken)
	u.Write("runners/launch_"+launcher+".sh", readFile(t, "testdata/inferencex/launcher.sh"))
	u.Write("runners/work.sh", readFile(t, "testdata/inferencex/work.sh")) // the part of the launcher that makes up the results
	for path, text := range files {
		u.Write(path, text)
	}
	c.git("init", "-q")
	c.git("add", "-A")
	c.git("-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "Start")
	return c
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (c *checkout) git(args ...string) string {
	c.t.Helper()
	cmd := exec.Command(testenv.Need(c.t, "git"), args...)
	cmd.Dir = c.Dir
	cmd.Env = c.Environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return string(out)
}

// gitState describes all that a user could see changed in the checkout.
func (c *checkout) gitState() string {
	return c.git("status", "--porcelain", "--branch") + c.git("diff", "HEAD") + c.git("stash", "list") + c.git("log", "--oneline", "--all")
}

// setHook gives the launcher shell code to run: "before" its work, or at each "point", which is a concurrency.
func (c *checkout) setHook(when, script string) { c.Write(filepath.Join(c.stage, when+".sh"), script) }

// startRun runs `sweeptui inferencex run` with args, detached, and returns the new run's directory.
func (c *checkout) startRun(args string) string {
	return strings.TrimSpace(c.Expect(0, strings.Fields("inferencex run --detach "+args)...).Stdout)
}

// launches returns the environment of each call of the launcher so far.
func (c *checkout) launches() (environments []map[string]string) {
	paths, _ := filepath.Glob(filepath.Join(c.stage, "*.env"))
	for _, path := range paths {
		environment := map[string]string{}
		for entry := range strings.SplitSeq(readFile(c.t, path), "\x00") {
			name, value, _ := strings.Cut(entry, "=")
			environment[name] = value
		}
		environments = append(environments, environment)
	}
	return environments
}

// A row is an object in one of InferenceX's JSON lists.
type row = map[string]any

// readArtifact decodes one of the JSON files that a run writes at its end, as InferenceX's CI does.
func readArtifact[T any](t *testing.T, run, name string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(readFile(t, run, "artifacts", name)), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// checkLeftClean checks that a run holds none of the secrets, and that no job's copy of the checkout remains.
// It skips the run's copy of the sweeptui binary, and rejects any compressed file, in which a secret could not be seen.
func (c *checkout) checkLeftClean(run string, secrets ...string) {
	c.t.Helper()
	err := filepath.WalkDir(run, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "sweeptui" {
			return err
		}
		for _, secret := range secrets {
			if strings.Contains(readFile(c.t, path), secret) || strings.HasSuffix(path, ".gz") {
				c.t.Errorf("%s may hold %s", path, secret)
			}
		}
		return nil
	})
	if copies, _ := filepath.Glob(filepath.Join(run, "../.inferencex-*")); err != nil || len(copies) > 0 {
		c.t.Errorf("left behind: %v, %v", copies, err)
	}
}
