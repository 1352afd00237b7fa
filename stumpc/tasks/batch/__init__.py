"""Detection over many images."""
