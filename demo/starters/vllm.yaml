# Which tensor parallelism and max_num_seqs give the most tokens per GPU within a TPOT limit?
name: vllm
matrix: # one job for each combination
  tp: [1, 2] # at most the GPUs of one machine
  mns: [32, 128]
resources:
  gpus: ${{ tp }} # jobs share out the GPUs, and run side by side where they fit
  timeout: 1h
# setup: source ~/venvs/vllm/bin/activate
server:
  command: >-
    vllm serve Qwen/Qwen3-8B
    --tensor-parallel-size ${{ tp }} --max-num-seqs ${{ mns }} --max-model-len 4096
    --host 127.0.0.1 --port ${{ port }}
  # To empty the prefix cache before each trial, add this, and VLLM_SERVER_DEV_MODE: 1 under env:
  # reset: /reset_prefix_cache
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
