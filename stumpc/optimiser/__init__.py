"""Passes that shorten the path through a model."""
