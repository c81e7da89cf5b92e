# How many slots should llama-server have, for one user and for four? It needs no GPU.
name: llamacpp
matrix: # one job for each value
  parallel: [1, 4]
# On a machine with GPUs, this gives each job its own:
# resources:
#   gpus: 1
server:
  # The path of your GGUF file goes after --model. The slots share --ctx-size, so it grows with them.
  command: >-
    llama-server --model model.gguf
    --parallel ${{ parallel }} --ctx-size ${{ 512 * parallel }}
    --metrics --host 127.0.0.1 --port ${{ port }}
load:
  isl: 128 # input and output tokens; together they must fit a slot's 512
  osl: 32
  concurrency: [1, 4] # both run on one server start
  requests: ${{ 4 * concurrency }}
trials: 3
stop-early: true # once a load clearly misses a limit, skip its repeats and heavier loads
rank: output_tps
