# An arm is a list of overrides, as `xnav train` or `xnav distill` takes them. null leaves it out.
tasks: [Nav-Quad-Small, Nav-Quad-Large, Nav-Wheeled]
experts:
  defaults: []
  summed-reward: [env.reward.combine=sum]
  paper: [presets=paper]
expert:
  steps: 131072000
  num_envs: 4096
expert_seeds: 3

students:
  nav-act: {}
  mlp: {overrides: [student.network.decoder=mlp]}
  no-chunks: {overrides: [student.network.chunk=1]}
  cloning: {overrides: [student.cloning=true]}
  blind: {overrides: [student.network.knows_body=false]}
  # The students above learn from the shipped experts. These two are the whole pipeline, from scratch.
  whole-defaults: {teachers: defaults}
  whole-paper: {overrides: [presets=paper], teachers: paper}
student:
  robots: [quad-small, quad-large, wheeled]
  iterations: 400
  num_envs: 2048
student_seeds: 3

exam:
  episodes: 2000

quick:
  tasks: [Nav-Wheeled]
  expert:
    steps: 393216
    num_envs: 256
    overrides: [physics=mujoco]
  expert_seeds: 1
  students:
    whole-defaults: null
    whole-paper: null
  student:
    robots: [quad-small, wheeled]
    iterations: 72
    num_envs: 192
    overrides: [student.substeps=2, student.teacher_share=0.3]
  student_seeds: 1
  exam:
    episodes: 100
