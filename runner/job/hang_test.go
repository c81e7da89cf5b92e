package job

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOurOwnLooksAtTheMetricsPageAreNoSignOfLife(t *testing.T) {
	const look = "INFO:     127.0.0.1:41234 - \"GET /metrics HTTP/1.1\" 200 OK\n"
	for text, want := range map[string]bool{"": false, look + look: false, look + "Avg generation throughput: 9 tokens/s\n" + look: true} {
		path := filepath.Join(t.TempDir(), "server.log")
		if err := os.WriteFile(path, []byte("Ready\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := hasActivity(path, int64(len("Ready\n")), fileSize(path)); got != want {
			t.Errorf("%q counts as news: %t", text, got)
		}
	}
}
