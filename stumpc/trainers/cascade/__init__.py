"""Trains Haar and LBP cascades, by each of the papers' strategies. Start at `training.py`."""
