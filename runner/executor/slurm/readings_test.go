package slurm_test

import (
	"math"
	"testing"
)

// gpusOfEveryNode, a scenario of TestEverydayUse, checks that a two-node job's power figures cover its own GPUs on both nodes, and
// no others. A script stands in for nvidia-smi.
func gpusOfEveryNode(t *testing.T, u *clusterUser) {
	// The job's two GPUs on each node draw 100 W on the first node and 300 W on the other. The rest draw 700 W.
	u.Write("driver/nvidia-smi", `#!/bin/sh
case $* in
  --query-gpu=index,uuid,name*) for i in 0 1 2 3 4 5 6 7; do echo "$i, GPU-$i, NVIDIA Test"; done ;;
  *-lms*)
    own=100; [ -z "$SLURM_STEP_ID" ] || own=300
    while echo 'uuid, power.draw [W]'; do
      for i in 0 1 2 3 4 5 6 7; do
        case $CUDA_VISIBLE_DEVICES in *$i*) echo "GPU-$i, $own W" ;; *) echo "GPU-$i, 700 W" ;; esac
      done
      sleep 0.3
    done ;;
esac
`)
	u.Setenv("PATH", u.Path("driver")+":"+u.Getenv("PATH"))
	// With --gpus, Slurm gives the job's steps a count of GPUs that no single node has. --gpus-per-node spreads them evenly.
	u.startRun(`slurm: {args: [--gpus=4, --gpus-per-node=2]}
resources: {nodes: 2, gpus: 2}
server:
  command: ${{ sweeptui }} simulate --port ${{ port }} --load-time 0
load: {isl: 16, osl: 24, concurrency: 1, duration: 3s, warmup: 1}
trials: 2
`)
	u.wantSuccess(1)
	metrics := u.Rank("s").Configs[0].Metrics
	watts := metrics["watts_per_gpu"]
	total := metrics["joules_per_output_token"] * metrics["output_tps"]
	if math.Abs(watts-200) > 0.01 || math.Abs(total-800) > 40 {
		t.Errorf("%g W for each GPU and %g W in all, want 200 and 800", watts, total)
	}
	u.wantNoAllocation()
}
