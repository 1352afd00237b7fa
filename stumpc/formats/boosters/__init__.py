"""Boosted trees from other libraries, read without importing those libraries."""
