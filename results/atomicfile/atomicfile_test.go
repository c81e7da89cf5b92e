package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestALinkAndPermissionsSurvive(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("real.md", []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"link.md": "real.md", "dangling.md": "new.md"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
		err := Write(link, []byte("new"))
		if got, _ := os.ReadFile(target); err != nil || string(got) != "new" {
			t.Errorf("%s holds %q (%v)", target, got, err)
		}
	}
	if info, err := os.Stat("real.md"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is now %v (%v)", info, err)
	}
}

func TestADeviceIsWrittenToAndAMissingFolderIsNamed(t *testing.T) {
	if err := Write(os.DevNull, []byte("x")); err != nil {
		t.Error(err)
	}
	path := filepath.Join(t.TempDir(), "absent", "a.md")
	if err := Write(path, nil); err == nil || !strings.HasPrefix(err.Error(), path+" was not written: no such file") {
		t.Error(err)
	}
}
