# vLLM against SGLang, on the same model and the same prompts.
name: two-engines
matrix:
  engine: # a mapping keeps paired settings together, and a list becomes several words
    - name: vllm
      serve: [vllm, serve]
      flags: [--max-model-len, 4096]
    - name: sglang
      serve: [python3, -m, sglang.launch_server, --model-path]
      flags: [--context-length, 4096, --enable-metrics]
  tp: [1, 2]
resources:
  gpus: ${{ tp }}
  timeout: 1h
setup: source ~/venvs/${{ engine.name }}/bin/activate
server:
  command: >-
    ${{ engine.serve }} Qwen/Qwen3-8B --tensor-parallel-size ${{ tp }} ${{ engine.flags }}
    --host 127.0.0.1 --port ${{ port }}
load:
  isl: 1024
  osl: 128
  concurrency: [32, 128]
slo: [tpot.mean <= 50ms]
