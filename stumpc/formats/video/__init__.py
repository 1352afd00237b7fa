"""Frames from videos and from sequences of images, and frames into a video."""

from stumpc.formats.video.reading import Frame, read_video
from stumpc.formats.video.sources import read_frames
from stumpc.formats.video.writing import ENCODERS, writing_video

__all__ = ["ENCODERS", "Frame", "read_frames", "read_video", "writing_video"]
