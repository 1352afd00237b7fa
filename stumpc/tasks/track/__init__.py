"""Follow objects through a video, with classifiers that learn as they go."""

from stumpc.tasks.track.tracker import MultiTracker, Tracker

__all__ = ["MultiTracker", "Tracker"]
