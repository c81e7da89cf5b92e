# Which tensor parallelism and batch size give the most tokens per GPU within a TPOT limit?
name: trtllm
matrix: # one job for each combination
  tp: [1, 2] # at most the GPUs of one machine
  batch: [32, 128]
resources:
  gpus: ${{ tp }} # jobs share out the GPUs, and run side by side where they fit
  timeout: 1h
setup: | # these options switch on /prometheus/metrics
  # source ~/venvs/trtllm/bin/activate
  echo '{return_perf_metrics: true, enable_iter_perf_stats: true}' >"$SWEEPTUI_ATTEMPT_DIR/options.yaml"
server:
  # Under Slurm, Open MPI would otherwise find too few slots for the workers that the server spawns.
  command: >-
    mpirun -n 1 --oversubscribe --bind-to none --allow-run-as-root trtllm-serve Qwen/Qwen3-8B
    --tp_size ${{ tp }} --max_batch_size ${{ batch }} --max_num_tokens 8192 --max_seq_len 4096
    --extra_llm_api_options "$SWEEPTUI_ATTEMPT_DIR/options.yaml" --host 127.0.0.1 --port ${{ port }}
load:
  isl: 1024 # input and output tokens: make them like your own traffic
  osl: 128
  concurrency: [32, 128] # both run on one server start
trials: 3
stop-early: true # once a load clearly misses a limit, skip its repeats and heavier loads
slo: [tpot.mean <= 50ms] # a config that misses this cannot win
rank: output_tps_per_gpu
# To run it on a cluster, from the login node:
# slurm:
#   partition: gpu
