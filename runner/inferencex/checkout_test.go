package inferencex

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// Jobs run in copies of the user's git checkout: the run takes one copy (its snapshot), and each job copies that.
// A copy must have the uncommitted edits, submodules and links, but no ignored files or run directories, and work in it must
// not touch the original.
func TestACopyIsTheCheckoutAsItIsNow(t *testing.T) {
	testenv.Need(t, "git")
	dir, err := realPath(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	// shell runs a script in a subdirectory, and returns its output on one line.
	shell := func(in, script string) string {
		t.Helper()
		cmd := exec.Command("bash", "-ec", `git() { command git -c user.name=test -c user.email=test@example.org -c protocol.file.allow=always "$@"; }; `+script)
		cmd.Dir = filepath.Join(dir, in)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return strings.Join(strings.Fields(string(out)), " ")
	}
	// The script makes a checkout with the submodule "tool", and commits it. It then adds edits, a deleted file, an untracked
	// file and the ignored "venv"; under "runs", a run directory and a hidden folder of sweeptui's; and two links, one to a
	// file inside the checkout and one to a file outside.
	shell(".", `echo weights >outside; git init -q tool; (cd tool; echo tool >code; git add .; git commit -qm Tool)
		git init -q checkout; cd checkout; git submodule -q add ../tool tool
		echo venv >.gitignore; echo old >edited; echo gone >deleted; echo 'echo runs' >script; chmod +x script
		git add .; git commit -qm Start
		echo new >edited; echo patched >tool/code; rm deleted; echo untracked >'new file'; mkdir venv; touch venv/large
		mkdir -p runs/old/jobs runs/.inferencex-x/0; echo '{"sweeptui_format": 1}' >runs/old/run.json; touch runs/old/jobs/log runs/.inferencex-x/0/file
		ln -s "$PWD/edited" inward; ln -s ../outside outward`)
	if err := copyCheckout(t.Context(), filepath.Join(dir, "checkout"), filepath.Join(dir, "a", "snapshot")); err != nil {
		t.Fatal(err)
	}
	if err := copySnapshot(t.Context(), filepath.Join(dir, "a", "snapshot"), filepath.Join(dir, "b", "c", "copy")); err != nil {
		t.Fatal(err)
	}
	// look prints everything that must be equal in the checkout and in a copy.
	const look = `ls | grep -v 'venv\|runs'; cat edited 'new file' tool/code inward outward; ./script; git status --porcelain -- . :!runs; git rev-parse HEAD; git -C tool rev-parse HEAD`
	original := shell("checkout", look)
	if copied := shell("b/c/copy", "test ! -e venv; test ! -e runs; "+look); copied != original {
		t.Errorf("the copy has\n%s\nand the checkout\n%s", copied, original)
	}
	// Write through the absolute link, and commit in both repositories.
	shell("b/c/copy", `echo through >inward; git commit -qam Change; git -C tool commit -qam Change`)
	if after := shell("checkout", look); after != original {
		t.Errorf("work in the copy changed the checkout to\n%s", after)
	}
}
