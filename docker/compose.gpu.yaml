# With an NVIDIA GPU: docker compose -f compose.yaml -f compose.gpu.yaml up
services:
  storyreel:
    build:
      args:
        KIND: gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu, compute, utility, video]
