"""Trains a detector on channels, in two stages. Start reading at `training.py`.

A coarse first stage proposes objects of every class. Each step of the second stage then crops the
proposals, gives them a class and a score, and corrects their boxes.
"""
