# Agents behind a router: long histories, and short pauses while a tool runs.
# A router that keeps each session on one worker finds its history in the cache.
# All three processes are simulated; put your engine and router in their place.
name: agents
simulated: true
matrix:
  affinity: [null, X-Session-ID] # the header that the router goes by
server:
  command:
    worker0: ${{ sweeptui }} simulate --port ${{ port + 1 }} --kv-tokens 100000 --speed 4
    worker1: ${{ sweeptui }} simulate --port ${{ port + 2 }} --kv-tokens 100000 --speed 4
    router: >-
      ${{ sweeptui }} simulate --role router --port ${{ port }} --affinity "${{ affinity }}"
      --worker http://127.0.0.1:${{ port + 1 }} --worker http://127.0.0.1:${{ port + 2 }}
  ready:
    - /health
    - http://127.0.0.1:${{ port + 1 }}/health
    - http://127.0.0.1:${{ port + 2 }}/health
load:
  concurrency: 12 # agents
  prefix: 2000 # instructions and tools
  isl: {mean: 2800, sd: 400} # so a tool's result has about 800 tokens
  osl: {mean: 30, sd: 20}
  turns: 16
  think: {mean: 100ms, sd: 100ms}
  session-header: X-Session-ID
  requests: 240
  # To replay recorded agents, give these in place of prefix, isl, osl, turns, think and requests:
  # trace: traces.jsonl
  # duration: 15m
rank: later_ttft.mean
trials: 3
