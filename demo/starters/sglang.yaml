# Which tensor parallelism and cap on running requests give the most tokens per GPU within a TPOT limit?
name: sglang
matrix: # one job for each combination
  tp: [1, 2] # at most the GPUs of one machine
  running: [32, 128]
resources:
  gpus: ${{ tp }} # jobs share out the GPUs, and run side by side where they fit
  timeout: 1h
# setup: source ~/venvs/sglang/bin/activate
server:
  command: >-
    python3 -m sglang.launch_server --model-path Qwen/Qwen3-8B
    --tp-size ${{ tp }} --max-running-requests ${{ running }} --context-length 4096
    --enable-metrics --host 127.0.0.1 --port ${{ port }}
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
