package job

import (
	"os"
	"path/filepath"
	"testing"
)

// A growing server log shows that the server has not hung. But sweeptui polls /metrics, and the lines that this causes must not
// count.
func TestMetricsPollsInTheLogDoNotCountAsActivity(t *testing.T) {
	const scrape = "INFO:     127.0.0.1:41234 - \"GET /metrics HTTP/1.1\" 200 OK\n"
	for text, want := range map[string]bool{
		"":              false,
		scrape + scrape: false,
		scrape + "Avg generation throughput: 9 tokens/s\n" + scrape: true,
	} {
		path := filepath.Join(t.TempDir(), "server.log")
		if err := os.WriteFile(path, []byte("Ready\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := hasActivity(path, int64(len("Ready\n")), fileSize(path)); got != want {
			t.Errorf("%q counts as news: %t", text, got)
		}
	}
}
