# How many requests should Ollama serve at once, for one user and for four? It needs no GPU.
name: ollama
matrix: # one job for each value
  parallel: [1, 4]
# On a machine with GPUs, this gives each job its own:
# resources:
#   gpus: 1
env:
  OLLAMA_HOST: 127.0.0.1:${{ port }}
  OLLAMA_NUM_PARALLEL: ${{ parallel }}
  OLLAMA_CONTEXT_LENGTH: 512 # for each request; Ollama cuts a longer prompt without an error
  OLLAMA_KEEP_ALIVE: -1 # keeps the model in memory between trials
  OLLAMA_NOPRUNE: 1 # leaves alone a pull that another Ollama has under way
  OLLAMA_NO_CLOUD: 1
  # OLLAMA_MODELS: /usr/share/ollama/.ollama/models # where Linux's system service keeps its models
server:
  command: ollama serve
load:
  # Fetch the model first, with `ollama pull`.
  model: qwen3:0.6b
  isl: 256 # input and output tokens; together they must fit the context length
  osl: 32 # Ollama has no ignore_eos, so a reply may be shorter
  concurrency: [1, 4] # both run on one server start
  requests: ${{ 4 * concurrency }}
trials: 3
stop-early: true # once a load clearly misses a limit, skip its repeats and heavier loads
rank: output_tps
