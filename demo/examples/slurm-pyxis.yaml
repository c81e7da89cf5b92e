# One Slurm allocation for each job, with the server in a container through pyxis. Run it on a login node.
name: slurm-pyxis
matrix:
  tp: [2, 4]
  mns: [32, 128]
resources:
  gpus: ${{ tp }}
  timeout: 1h
env:
  HF_HOME: /hf
server:
  # pyxis passes variables on, but the image's own values win unless --container-env names them.
  # vLLM writes its compiled kernels into the container, which may otherwise be read-only.
  command: >-
    srun --ntasks=1 --container-image=vllm/vllm-openai:latest --container-writable
    --container-mounts="$HOME/.cache/huggingface:/hf" --container-env=HF_HOME
    vllm serve Qwen/Qwen3-8B --tensor-parallel-size ${{ tp }} --max-num-seqs ${{ mns }} --max-model-len 4096
    --host 127.0.0.1 --port ${{ port }}
load:
  isl: 1024
  osl: 128
  concurrency: [32, 128]
canary: true # a mistake that all jobs share then costs one allocation
slurm:
  partition: gpu
