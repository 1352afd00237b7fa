"""From a model to C, and from C to a library."""
