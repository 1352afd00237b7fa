"""Follow one object through a video, with a classifier that learns as it goes."""

from stumpc.tasks.track.tracker import Tracker

__all__ = ["Tracker"]
