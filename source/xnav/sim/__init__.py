"""Physics back ends, and the geometry that is computed beside them."""
