"""Passes that shorten a model's mean path. `shorten.py` is the way in, and lists their promises."""
