"""The most that a model may hold. docs/model-files.md lists them for users."""

MAX_WINDOW_SIDE = 1024
MAX_WINDOW_CELLS = 64
MAX_VIEWS = 256
MAX_SECOND_STAGES = 32
MAX_STEPS = 16  # of a second stage
MAX_CLASSES = 256  # of a second stage
MAX_CROP_TREES = 32_000  # of a second stage, so that no total overflows, even if mirrored
MAX_CROP_TREE_DEPTH = 6
MAX_LANDMARKS = 128
MAX_PIXEL_PATCH_SIDE = 45  # so that a DCT total fits 32 bits
MAX_COLUMNS = 1_000_000
MAX_NODES = 4_000_000
MAX_ENSEMBLE_NODES = 20_000_000
MAX_OUTPUTS = 10_000
MAX_STAGES = 64  # of a model of rows; each has a queue in the workspace
MAX_NESTING = 16
MAX_CATEGORY = 65_535
MAX_SET_BITS = 500_000_000  # a set is built as a bit for each number up to its largest member
MAX_MAGNITUDE = 1e30  # of leaves and weights, so that no total overflows even a float32
COUNTED_TREES = 10  # the most whose leaf counts a model keeps
