"""Boosting: AdaBoost for any search, and gradient boosting of trees on cells."""
