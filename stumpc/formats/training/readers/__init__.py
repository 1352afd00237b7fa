"""One file for each annotation format. Each gives `Entry` tuples."""
