"""Writes a forest of 50 trees that tells three kinds of iris apart."""

import sys

from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

import stumpc

X, y = load_iris(return_X_y=True, as_frame=True)
stumpc.write(RandomForestClassifier(50, random_state=0).fit(X, y), sys.argv[1])
