env:
  robot: wheeled
  wide:
    share: 0.4
    speed: [0.1, 2.0]
  reward:
    # Two actions that set the speed directly may change far less often than twelve that make a gait.
    c_action_rate: -1.0
agent:
  max_iterations: 250
  hidden_dims: [128, 64]
  critic_hidden_dims: [128, 64]
