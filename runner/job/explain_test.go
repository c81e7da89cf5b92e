package job

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The table maps lines from engines' logs to the cause of failure that users are shown. "" means that the line is no failure.
func TestEngineLogLinesMapToKnownCauses(t *testing.T) {
	const longer = "context_length (65536) is greater than the derived context_length (32768)."
	for line, want := range map[string]string{
		"ValueError: Free memory on device (3/80 GiB) on startup is less than desired GPU memory utilization (0.9, 72 GiB)":                                "out of GPU memory",
		"RuntimeError: Not enough memory. Please try to increase --mem-fraction-static.":                                                                   "no room for the KV cache",
		"ValueError: To serve at least one request with the models's max seq len (32768), 16 GiB KV cache is needed":                                       "no room for the KV cache",
		"The input (5000 tokens) is longer than the model's context length (4096 tokens).":                                                                 "context too long",
		"ValueError: Warning: User-specified " + longer + " To allow overriding this maximum, set the env var SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN=1": "context too long",
		"ValueError: Loaded weights leave no GPU memory for the KV cache under --mem-fraction-static=0.3.":                                                 "no room for the KV cache",
		"RuntimeError: Executor creation failed due to insufficient GPU memory.":                                                                           "out of GPU memory",
		"Warning: Target model's " + longer: "",
	} {
		path := filepath.Join(t.TempDir(), "server.log")
		if err := os.WriteFile(path, []byte("loading\n"+line+"\nexiting\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		if got := FindClues(path, 0, strings.TrimSpace).Known.Cause; got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
