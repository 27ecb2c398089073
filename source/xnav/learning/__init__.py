"""Training experts, distilling them, and storing the result."""
