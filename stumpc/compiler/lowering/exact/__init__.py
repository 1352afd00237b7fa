"""The exact rules: tables that every target runs, and code for those that run most often."""
