package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"sweeptui/results/atomicfile"
	"sweeptui/results/store"
)

// Demo is what the commands need of package demo. Only main may import that package, so main passes these in.
type Demo struct {
	Sweep    func(variant string) ([]byte, error)           // the demo's sweep file
	Starters func() map[string]string                       // the sweep files that `init` writes, by engine
	Serve    func(ctx context.Context, args []string) error // runs the simulated server
}

func demoCommand(demo Demo) *cobra.Command {
	var faults, search, bottlenecks, tune bool
	var o runOptions
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a sweep on simulated servers; it needs no GPU",
		Example: "  sweeptui demo\n  sweeptui demo --faults         # jobs to try cancel and retry on\n" +
			"  sweeptui demo --search         # the highest load within a TPOT limit\n" +
			"  sweeptui demo --tune           # the best of 864 rows, in a few dozen starts\n" +
			"  sweeptui demo --bottlenecks    # servers with something wrong, each with its diagnosis",
		Args: argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			variant := ""
			switch {
			case faults:
				variant = "faults"
			case search:
				variant = "search"
			case tune:
				variant = "tune"
			case bottlenecks:
				variant = "bottlenecks"
			}
			sweep, err := demo.Sweep(variant)
			if err != nil {
				return err
			}
			// The sweep file gets its own directory, as its jobs write files beside it. It is kept, so that the run can be edited and retried.
			dir := filepath.Join(store.Root(), ".demo-"+store.NewID())
			if o.dir != "" {
				dir = filepath.Join(os.TempDir(), "sweeptui-demo-"+store.NewID())
			}
			file := filepath.Join(dir, "demo.yaml")
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return err
			}
			if err := atomicfile.Write(file, sweep); err != nil {
				return err
			}
			return o.runFile(cmd.Context(), file)
		},
	}
	cmd.Flags().BoolVar(&faults, "faults", false, "add jobs that run out of memory, crash once and hang")
	cmd.Flags().BoolVar(&search, "search", false, "search for the highest concurrency that meets a limit")
	cmd.Flags().BoolVar(&bottlenecks, "bottlenecks", false, "stage a batch cap, a full KV cache, and slow, hot and shared GPUs")
	cmd.Flags().BoolVar(&tune, "tune", false, "tune six flags, trying only promising rows")
	cmd.MarkFlagsMutuallyExclusive("faults", "search", "bottlenecks", "tune")
	o.addFlags(cmd)
	addExecutorFlag(cmd, &o.executor)
	return cmd
}

func simulateCommand(demo Demo) *cobra.Command {
	return &cobra.Command{
		Use: "simulate", Hidden: true, DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error { return demo.Serve(cmd.Context(), args) },
	}
}
