"""The 16-bit vector filter that runs before the exact rules of a scan.

checks.py     a rule as chains of checks in whole numbers
forms.py      a test as corners and thresholds that fit 16 bits
program.py    the typed program: steps of trees of forms
survival.py   how many windows pass each step, measured on painted scenes
crowns.py     the tops of deep trees, as steps before them
schedule.py   the order of the steps, and where windows may queue
encoding.py   the program as tables
head.py       its first steps as code
filter.py     all of it, for the templates
"""
