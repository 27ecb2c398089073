"""Pictures of robots, as files or in a browser. Nothing here needs a display, a GPU or OpenGL."""
