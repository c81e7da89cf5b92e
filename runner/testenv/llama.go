package testenv

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Model writes a 2 MB Llama model of random weights, and returns its path. The model
// has a vocabulary of 1056 tokens. It emits only whole words, one in each chunk, and never an end-of-sequence token.
func Model(t testing.TB) string {
	t.Helper()
	return writeModel(t, true)
}

// RawModel is like Model but emits any token. llama-server fails a request in
// mid-stream when that makes invalid UTF-8, which is nearly always.
func RawModel(t testing.TB) string {
	t.Helper()
	return writeModel(t, false)
}

func writeModel(t testing.TB, wordsOnly bool) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	must(t, os.WriteFile(path, tinyModel(wordsOnly), 0o644))
	return path
}

func llamaCommand(t testing.TB) []string {
	t.Helper()
	return []string{
		"env", "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1", Need(t, "llama-server"), "-m", Model(t), "--alias", "tiny",
		"--host", "127.0.0.1", "--offline", "--no-ui", "-t", "1", "-c", "8192", "--metrics", "--no-cache-prompt", "--cache-ram", "0",
	}
}

// LlamaCommand returns a llama-server command line for a sweep file, to which
// the test adds --port and --parallel.
func LlamaCommand(t testing.TB) string {
	t.Helper()
	return strings.Join(llamaCommand(t), " ")
}

// Llama starts llama-server with four slots and no prompt cache, and returns
// its URL. Flags come last, so they override those settings and the model.
func Llama(t testing.TB, flags ...string) string {
	t.Helper()
	port := fmt.Sprint(FreePort(t))
	args := slices.Concat(llamaCommand(t), []string{"--port", port, "--parallel", "4"}, flags)
	server := Start(t, exec.Command(args[0], args[1:]...))
	url := "http://127.0.0.1:" + port
	Eventually(t, "llama-server is ready", func() bool {
		if server.Exited() {
			t.Fatalf("llama-server exited:\n%s", server.Stderr())
		}
		return Answers(url + "/health")
	})
	return url
}

// Answers reports whether a GET of the URL gives 200.
func Answers(url string) bool {
	resp, err := http.Get(url)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
