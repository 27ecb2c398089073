"""The `xnav` command: one module a verb, and the only place where all layers meet."""
