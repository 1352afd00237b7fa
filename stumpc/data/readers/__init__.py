"""One file for each annotation format. Each gives `Record` tuples."""
