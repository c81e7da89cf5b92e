package supervisor

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/redact"
)

const collectDeadline = 10 * time.Minute

// collect runs the plan's Collect script, if any, at the run's end. Runs of InferenceX have one, which writes the result files
// that InferenceX's CI would upload. If the script fails, the error holds its last line of output.
func (s *supervisor) collect(ctx context.Context) error {
	if len(s.state.Plan.Collect) == 0 {
		return nil
	}
	script, err := s.state.Plan.Collect.Render(model.Params{
		{Name: "sweeptui", Value: model.ValueOf(s.run.Binary())},
		{Name: "run", Value: model.ValueOf(s.run.Dir)},
		{Name: "out", Value: model.ValueOf(s.run.ArtifactsDir())},
	}, nil)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.run.ArtifactsDir(), 0o777); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, collectDeadline)
	defer cancel()
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir = s.run.Dir
	cmd.Stdout = io.MultiWriter(&output, os.Stderr)
	cmd.Stderr = cmd.Stdout
	cmd.WaitDelay = time.Second
	err = cmd.Run()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return fmt.Errorf("it took over %.0f minutes", collectDeadline.Minutes())
	}
	if reason := lastLine(output.Bytes()); reason != "" {
		return fmt.Errorf("%.500s", redact.NewMasker(os.Environ()).Mask(reason))
	}
	return err
}

// lastLine returns the last line of a command's output, without the prefix "sweeptui: ".
func lastLine(output []byte) string {
	output = bytes.TrimSpace(output)
	line := output[bytes.LastIndexByte(output, '\n')+1:]
	return strings.TrimPrefix(display.Printable(string(line)), "sweeptui: ")
}
