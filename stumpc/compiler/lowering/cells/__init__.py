"""Lower a model of channel features for `templates/cells/engine.c.j2`."""
