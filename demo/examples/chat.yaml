# How many users of a chat product can one server hold? Each job searches for the
# most users that every class's limits allow. Histories stay in the prefix cache
# until there are too many of them; then later turns lose their hits, and TTFT leaps.
# The server is simulated, and ten times as quick as life, as are the pauses.
name: chat
simulated: true
matrix:
  kv: [20000, 120000] # tokens of KV cache
server:
  command: ${{ sweeptui }} simulate --port ${{ port }} --kv-tokens ${{ kv }} --speed 10
load:
  concurrency: {search: [8, 160], step: 8} # users
  think: {mean: 1s, sd: 500ms, max: 3s}
  duration: 10s
  mix:
    - name: chat
      weight: 9 # of every ten new conversations
      prefix: 400 # the system message
      isl: {mean: 600, sd: 100} # so a question has about 200 tokens
      osl: {mean: 100, sd: 50}
      turns: {mean: 8, sd: 3}
      slo: [later_ttft.mean <= 20ms]
    - name: summaries
      weight: 1
      isl: 3000
      osl: 50
      slo: [e2e.mean <= 2s]
rank: goodput
confirm: false
