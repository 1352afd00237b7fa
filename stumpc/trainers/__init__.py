"""Weak-learner search, boosting and cascades."""
