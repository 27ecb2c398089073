# From the repository's root: docker compose -f docker/compose.yaml run --rm train train --task Nav-Quad-Small
name: xnav

x-checkout: &checkout
  # Results land in the checkout's logs/ and outputs/, owned by you.
  user: ${XNAV_USER:-1000:1000}
  init: true
  volumes:
    - ..:/workspace

x-simulator: &simulator
  <<: *checkout
  image: xnav-train
  build:
    context: ..
    dockerfile: docker/train.Dockerfile
  volumes:
    - ..:/workspace
    - kernels:/cache

x-gpus: &gpus
  resources:
    reservations:
      devices:
        - driver: nvidia
          count: all
          capabilities: [gpu]

services:
  train:
    <<: *simulator
    command: [train, --task, Nav-Quad-Small]
    deploy: *gpus
    shm_size: 2gb
    # Training saves a checkpoint on SIGINT.
    stop_signal: SIGINT
    stop_grace_period: 1m

  play:
    <<: *simulator
    command: [play, --task, Nav-Quad-Small]
    # The viewer listens on loopback alone, which a published port cannot reach, so it uses the host's.
    network_mode: host

  tensorboard:
    <<: *simulator
    entrypoint: [tensorboard, --logdir, logs, --bind_all]
    ports:
      - 127.0.0.1:6006:6006

  robot:
    <<: *checkout
    image: xnav-robot
    build:
      context: ..
      dockerfile: docker/robot.Dockerfile

volumes:
  kernels:
