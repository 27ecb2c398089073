"""A simulated Go2 that is less forgiving than the real one: its own process, MuJoCo, and real DDS on loopback."""
