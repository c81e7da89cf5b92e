# Tensor parallelism against the cap on running sequences, at the same rate
# per GPU. Watch tp4_mns8: it has the best TPOT, because its requests queue.
name: demo
simulated: true
matrix:
  tp: [1, 2, 4]
  mns: [8, 16, 32, 64]
price: 2.5 # of a GPU-hour
resources:
  gpus: ${{ tp }}
server:
  command: ${{ sweeptui }} simulate --tp ${{ tp }} --max-num-seqs ${{ mns }} --port ${{ port }} --load-time 500ms --kv-tokens 16384
load:
  isl: 1024
  osl: 64
  rate: ${{ 3 * tp }}
  arrival: uniform
  requests: ${{ 16 * tp }}
  warmup: 1
trials: 3
rank: e2e.mean
local:
  variable: SIM_DEVICES
  devices: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
