"""CSV files: their cells and headings, the rows that a model takes, and its answers."""
