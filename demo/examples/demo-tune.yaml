# Which of 864 combinations of six flags gives the most tokens per GPU within a
# TPOT limit? Tuning chooses each row from the results so far. Press 7 to watch it.
name: demo-tune
simulated: true
tune: {budget: 40}
matrix:
  tp: [1, 2, 4]
  mns: [4, 8, 16, 32, 64, 256]
  kv: [1000, 2000, 8000, 16000, 32000, 64000] # tokens on each GPU; the last does not fit
  cache: [true, false]
  allreduce: [ring, fused]
  overlap: [0, 1]
resources:
  gpus: ${{ tp }}
env:
  SIM_ALLREDUCE: ${{ allreduce }}
  SIM_OVERLAP_SCHEDULE: ${{ overlap }}
server:
  command: >-
    ${{ sweeptui }} simulate --port ${{ port }} --load-time 500ms
    --tp ${{ tp }} --max-num-seqs ${{ mns }} --kv-tokens ${{ kv }} --prefix-caching=${{ cache }}
    --fault=${{ kv > 32000 ? 'oom' : '' }}
load:
  isl: 256
  prefix: 192
  osl: 16
  concurrency: [16, 48]
  requests: ${{ 4 * concurrency }}
  warmup: 4
trials: 1
slo:
  - e2e.mean <= 700ms
rank: output_tps_per_gpu
local:
  variable: SIM_DEVICES
  devices: [0, 1, 2, 3, 4, 5, 6, 7]
