"""Every feature through every interface, on a small input and on ten times as much."""
