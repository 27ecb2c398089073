"""Running the evaluation protocol, and reporting its figures."""
