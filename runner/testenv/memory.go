package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// MeasureMemory changes cmd to run under GNU time. Once cmd has succeeded, peakMegabytes returns its peak resident memory.
// A child's own count would not do, since that starts from the memory of the test's process.
func MeasureMemory(t testing.TB, cmd *exec.Cmd) (peakMegabytes func() float64) {
	t.Helper()
	report := filepath.Join(t.TempDir(), "kilobytes")
	cmd.Args = append([]string{"time", "--format", "%M", "--output", report, cmd.Path}, cmd.Args[1:]...)
	cmd.Path = Need(t, "time")
	return func() float64 {
		t.Helper()
		text, err := os.ReadFile(report)
		must(t, err)
		kilobytes, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		must(t, err)
		return kilobytes / 1024
	}
}
