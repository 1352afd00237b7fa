"""The 16-bit vector filter that runs before the exact rules of a scan."""
