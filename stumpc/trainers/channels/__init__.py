"""Trains detectors on channel features. `rounds.py` is the place to start reading.

layout -> scenes -> positives -> rounds of (mining -> forest -> validation) -> advice
"""
