"""Shorten a model of table rows by exits on its own running totals.

race.py     how the classes stand for sample rows as trees are added
order.py    which trees come first
bounds.py   the leads that the trees still to come can never undo
cost.py     what trees and stages cost in a batch
fit.py      where stages end, and what lead lets a row leave
staging.py  the whole pass, and the trial that certifies a bound
"""
