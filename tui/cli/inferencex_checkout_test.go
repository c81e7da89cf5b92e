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

const hubToken = "hf_standInTokenOfTheUser"

// A checkout is a user at the root of an InferenceX checkout whose launcher is a stand-in.
type checkout struct {
	*testenv.User
	t     *testing.T
	stage string // where the test steers the launcher from, and where that leaves its environment
}

// newCheckout commits files and a launcher of the given name to a new repository.
func newCheckout(t *testing.T, u *testenv.User, launcher string, files map[string]string) *checkout {
	c := &checkout{u, t, t.TempDir()}
	u.Setenv("STAGE", c.stage)
	u.Setenv("HF_TOKEN", hubToken)
	u.Write("runners/launch_"+launcher+".sh", textOf(t, "testdata/inferencex/launcher.sh"))
	u.Write("runners/work.sh", textOf(t, "testdata/inferencex/work.sh"))
	for path, text := range files {
		u.Write(path, text)
	}
	c.git("init", "-q")
	c.git("add", "-A")
	c.git("-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "Start")
	return c
}

func textOf(t *testing.T, path ...string) string {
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
	cmd.Dir, cmd.Env = c.Dir, c.Environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return string(out)
}

// state describes all that a user could see changed in the checkout.
func (c *checkout) state() string {
	return c.git("status", "--porcelain", "--branch") + c.git("diff", "HEAD") + c.git("stash", "list") + c.git("log", "--oneline", "--all")
}

// steer gives the launcher the script "before" or "point".
func (c *checkout) steer(when, script string) { c.Write(filepath.Join(c.stage, when+".sh"), script) }

// start returns the directory of a new run.
func (c *checkout) start(args string) string {
	return strings.TrimSpace(c.Expect(0, strings.Fields("inferencex run --detach "+args)...).Stdout)
}

// launches returns the environment of each call of the launcher so far.
func (c *checkout) launches() (environments []map[string]string) {
	paths, _ := filepath.Glob(filepath.Join(c.stage, "*.env"))
	for _, path := range paths {
		environment := map[string]string{}
		for entry := range strings.SplitSeq(textOf(c.t, path), "\x00") {
			name, value, _ := strings.Cut(entry, "=")
			environment[name] = value
		}
		environments = append(environments, environment)
	}
	return environments
}

type row = map[string]any

func artifact[T any](t *testing.T, run, name string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(textOf(t, run, "artifacts", name)), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// leftClean checks that a run holds none of the secrets, and that no copy of the checkout remains.
func (c *checkout) leftClean(run string, secrets ...string) {
	c.t.Helper()
	err := filepath.WalkDir(run, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "sweeptui" {
			return err
		}
		for _, secret := range secrets {
			if strings.Contains(textOf(c.t, path), secret) || strings.HasSuffix(path, ".gz") {
				c.t.Errorf("%s may hold %s", path, secret)
			}
		}
		return nil
	})
	if copies, _ := filepath.Glob(filepath.Join(run, "../.inferencex-*")); err != nil || len(copies) > 0 {
		c.t.Errorf("left behind: %v, %v", copies, err)
	}
}
