# A policy is a shipped one, a checkpoint, or a task to train on first with the overrides.
policies: [ImageNav-Single, ImageNav-Small, ImageNav-Medium, ImageNav-Large]
overrides: []
bodies: [locobot, small, medium, large, small-ood, medium-ood, large-ood, locobot-short, locobot-medium, locobot-tall]
episodes: 2000
# Of the Large range, for the probes and for success by field of view and step.
probe_episodes: 2000
quick:
  policies: [imagenav-single, imagenav-large]
  bodies: [locobot, large, large-ood]
  episodes: 100
  probe_episodes: 400
