# Which environment variables allow the most load within a TPOT limit? Each job
# searches for its highest concurrency that passes, and the answers are ranked.
name: demo-search
simulated: true
matrix:
  allreduce: [ring, fused]
  overlap: [null, 1] # null unsets the variable
resources:
  gpus: 2
env:
  SIM_ALLREDUCE: ${{ allreduce }}
  SIM_OVERLAP_SCHEDULE: ${{ overlap }}
server:
  command: ${{ sweeptui }} simulate --tp 2 --port ${{ port }} --load-time 500ms
load:
  isl: 256
  osl: 32
  concurrency: {search: [8, 160], step: 8}
  requests: ${{ 3 * concurrency }} # the fewest with a steady window
  warmup: 4
slo:
  - tpot.mean <= 50ms ~2%
  - output_tps >= 1600
local:
  variable: SIM_DEVICES
  devices: [0, 1, 2, 3, 4, 5, 6, 7]
