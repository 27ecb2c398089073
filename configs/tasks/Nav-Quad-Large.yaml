env:
  robot: quad-large
  curriculum:
    rough_share: 0.35
