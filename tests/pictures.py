"""Pictures that a dependency ships, so that tests need no data of their own."""

from functools import cache

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image


@cache
def portrait():
    """One face, in RGB."""
    return np.asarray(Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)))
