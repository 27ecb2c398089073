# Camera robots, from Tables I and III of the embodiment-randomization paper. A parameter is one value, a range, or a
# list of ranges over whose union it is uniform. The camera is at the robot's top, tilt is upwards, and the field of view
# is horizontal. Units are metres and degrees.
locobot: {height: 0.61, radius: 0.18, step: 0.2, turn: 30, tilt: 0, fov: 55}
small:
  height: [0.60, 0.91]
  radius: [0.18, 0.23]
  step: [0.14, 0.21]
  turn: [28.75, 41.25]
  tilt: [-5, 5]
  fov: [52, 70]
medium:
  height: [0.56, 1.19]
  radius: [0.15, 0.25]
  step: [0.11, 0.24]
  turn: [22.5, 47.5]
  tilt: [-10, 10]
  fov: [48.5, 85.5]
large:
  height: [0.25, 1.5]
  radius: [0.1, 0.3]
  step: [0.05, 0.3]
  turn: [10, 60]
  tilt: [-20, 20]
  fov: [45, 120]
small-ood:
  height: [[0.15, 0.60], [0.91, 2.0]]
  radius: [[0.05, 0.18], [0.23, 0.4]]
  step: [[0.05, 0.14], [0.21, 0.4]]
  turn: [[5, 28.75], [41.25, 70]]
  tilt: [[-35, -5], [5, 35]]
  fov: [[30, 52], [70, 150]]
medium-ood:
  height: [[0.15, 0.56], [1.19, 2.0]]
  radius: [[0.05, 0.15], [0.25, 0.4]]
  step: [[0.05, 0.11], [0.24, 0.4]]
  turn: [[5, 22.5], [47.5, 70]]
  tilt: [[-35, -10], [10, 35]]
  fov: [[30, 48.5], [85.5, 150]]
large-ood:
  height: [[0.15, 0.25], [1.5, 2.0]]
  radius: [[0.05, 0.1], [0.3, 0.4]]
  step: [0.3, 0.4]
  turn: [[5, 10], [60, 70]]
  tilt: [[-35, -20], [20, 35]]
  fov: [[30, 45], [120, 150]]
locobot-short: {height: 0.61, radius: 0.18, step: 0.2, turn: 30, tilt: 10, fov: 55}
locobot-medium: {height: 0.91, radius: 0.18, step: 0.25, turn: 30, tilt: 0, fov: 55}
locobot-tall: {height: 1.21, radius: 0.18, step: 0.25, turn: 30, tilt: -15, fov: 55}
