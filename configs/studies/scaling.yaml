# X-Nav's scalability study: one expert for each number of training bodies and each seed.
task: Nav-Quad-Small
bodies: [1, 16, 256, 4096]
seeds: 3
expert:
  steps: 131072000
  num_envs: 4096
exam:
  episodes: 2000

# A quadruped needs millions of steps to reach a goal at all. These steps would give each of 4,096 bodies 2 seconds.
quick:
  task: Nav-Wheeled
  bodies: [1, 16, 256]
  expert:
    steps: 393216
    num_envs: 256
    overrides: [physics=mujoco]
  exam:
    episodes: 100
