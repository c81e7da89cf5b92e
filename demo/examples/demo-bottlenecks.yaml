# One healthy server, and five with something wrong. The ranking names each cause.
name: demo-bottlenecks
simulated: true
matrix:
  server: [healthy, small-batch, small-cache, slow-gpu, hot-gpu, shared-gpu]
resources:
  gpus: 1
server:
  command: |
    case ${{ server }} in
      small-batch) flag=--max-num-seqs=4 ;;
      small-cache) flag=--kv-tokens=1070 ;;
      slow-gpu) flag=--speed=0.17 ;;
      hot-gpu) flag=--gpu=hot ;;
      shared-gpu) flag=--gpu=shared ;;
      *) flag=--seed=0 ;;
    esac
    ${{ sweeptui }} simulate --port ${{ port }} --load-time 200ms --kv-tokens 32768 $flag
load:
  isl: 256
  osl: 24
  rate: 10
  arrival: uniform
  requests: 80
  warmup: 1
trials: 2
confirm: false
rank: e2e.mean
local:
  variable: SIM_DEVICES
  devices: [0, 1, 2, 3, 4, 5]
