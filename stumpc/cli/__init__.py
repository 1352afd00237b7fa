"""The command line: argument parsing and display only."""
