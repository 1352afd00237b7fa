"""Passes over the C that the templates make, so that no template needs to mind these things.

constants.py   settles each `#if` on the model's constants
tables.py      moves the tables to the end
outline.py     cuts a file into its top-level items, and joins them again
unused.py      drops the items that no public one reaches
variants.py    builds what depends on the instruction set once for each, to choose at run time
lines.py       wraps long lines
"""
