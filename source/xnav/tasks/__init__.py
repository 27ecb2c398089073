"""The navigation task: its settings, reward, observations and curriculum."""
