# Wheeled robots. Lengths in m, masses in kg. docs/configuration.md explains each parameter.
kind: wheeled
ranges:
  # X-Nav, Table B.I
  base_length: [0.3, 0.8]
  base_width: [0.2, 0.65]
  base_height: [0.15, 0.3]
  base_mass: [5, 20]
  # What the table leaves open
  wheel_radius: [0.3, 0.45]
  axle_x: [0, 0]
  acceleration: [3, 5]
  response_time: [0.02, 0.05]
  turn_response: [1, 1]
# From desktop bases to skid-steer rovers.
wide:
  base_length: [0.13, 0.9]
  base_width: [0.13, 0.6]
  base_height: [0.1, 0.3]
  base_mass: [1, 50]
  axle_x: [-0.1, 0.28]
  acceleration: [1.5, 5]
  response_time: [0.02, 0.12]
  turn_response: [0.5, 1.15]
