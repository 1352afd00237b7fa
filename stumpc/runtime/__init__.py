"""Loading a built library and calling it."""
