# The demo sweep and three jobs that go wrong, to try cancel and retry on.
name: demo-faults
simulated: true
matrix:
  tp: [1, 2, 4]
  mns: [8, 16, 32, 64]
  include:
    - {tp: 1, mns: 512, fault: oom}
    - {tp: 1, mns: 24, fault: crash-once} # in its second trial; a retry succeeds
    - {tp: 1, mns: 48, fault: hang} # in its second trial, until it is cancelled or times out
resources:
  gpus: ${{ tp }}
  timeout: 75s
server:
  command: >-
    ${{ sweeptui }} simulate --tp ${{ tp }} --max-num-seqs ${{ mns }} --port ${{ port }} --load-time 500ms --kv-tokens 16384
    --fault=${{ fault }} --fault-after 32
load:
  isl: 1024
  osl: 64
  rate: ${{ 3 * tp }}
  arrival: uniform
  requests: ${{ 24 * tp }}
  warmup: 1
trials: 3
rank: e2e.mean
local:
  variable: SIM_DEVICES
  devices: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18]
