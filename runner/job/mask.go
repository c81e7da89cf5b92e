package job

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"

	"sweeptui/model/redact"
	"sweeptui/results/store"
)

// maskLimit is the size of the largest file that is searched for secrets.
const maskLimit = 1 << 30

// maskFiles hides secrets in what a user's command wrote: some clients save their own arguments.
func maskFiles(masker redact.Masker, dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil // a container may leave what we cannot read
		}
		info, err := entry.Info()
		if err != nil || info.Size() > maskLimit {
			return nil
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil
		}
		masked := masker.MaskResult(data)
		if bytes.Equal(masked, data) {
			return nil
		}
		return store.WriteFile(path, masked, 0o666)
	})
}
