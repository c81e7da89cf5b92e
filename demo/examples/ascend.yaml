# SGLang on Ascend NPUs: which environment variables allow the most load at a mean TPOT of 50 ms?
# Each job searches for its highest concurrency that passes, on one server start, and the answers are ranked.
name: ascend
matrix:
  hccl: [null, AIV] # null unsets the variable, even if your shell or setup has set it
  queue: [0, 1]
resources:
  gpus: 4
  timeout: 3h
env:
  HCCL_OP_EXPANSION_MODE: ${{ hccl }}
  TASK_QUEUE_ENABLE: ${{ queue }}
  PYTORCH_NPU_ALLOC_CONF: expandable_segments:True
setup: source /usr/local/Ascend/ascend-toolkit/set_env.sh
server:
  command: >-
    python3 -m sglang.launch_server --model-path Qwen/Qwen3-32B
    --device npu --attention-backend ascend --tp-size 4 --max-running-requests 256
    --enable-metrics --host 127.0.0.1 --port ${{ port }}
load:
  isl: 1024
  osl: 128
  concurrency: {search: [16, 256], step: 4}
  requests: ${{ 4 * concurrency }}
slo:
  - tpot.mean <= 50ms ~2% # what the search looks for
  - output_tps >= 2000 # judged at its answer
local:
  variable: ASCEND_RT_VISIBLE_DEVICES
