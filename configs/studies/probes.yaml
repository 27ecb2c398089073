# The policy is the ablation's blind student. While `student` is the same in both files, they train it once.
student:
  robots: [quad-small, quad-large, wheeled]
  iterations: 400
  num_envs: 2048
robots: [quad-small, quad-large, wheeled]
bodies: 4096
steps: 500
probe_steps: 3000

quick:
  student:
    robots: [quad-small, wheeled]
    iterations: 72
    num_envs: 192
    overrides: [student.substeps=2, student.teacher_share=0.3]
  robots: [quad-small]
  bodies: 800
  steps: 130
  probe_steps: 400
