"""Detection over many images and videos.

inputs -> pieces (an image file or a video's frame each) -> workers -> results -> records -> journal
"""

from stumpc.tasks.batch.job import Batch, detect_many
from stumpc.tasks.batch.records import Result

__all__ = ["Batch", "Result", "detect_many"]
