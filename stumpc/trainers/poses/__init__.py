"""Trains a detector of one kind of object in many poses. `training.py` is the place to start.

subjects -> sheets -> samples -> branches (a tree of views) -> looks (an inspection) -> calibration
"""
