"""The sizes at which the engine changes its way of working.

Both sides of a threshold give the same result, so a limit is a matter of speed or memory alone.
Each threshold records the sides that have been taken. The conformance suite fails unless its
examples reach both sides of every one, and lowers those that its examples are too small for.
"""

THRESHOLDS: list["Threshold"] = []


class Threshold:
    """A limit on some size, and the name of what happens above it.

    `least` is the lowest limit at which the engine still works. It is None if the limit cannot be
    changed in a running process, because it is compiled into a kernel.
    """

    def __init__(self, name: str, limit: int, least: int | None = 0) -> None:
        self.name, self.limit, self.least = name, limit, least
        self.sides: set[bool] = set()
        THRESHOLDS.append(self)

    def exceeded_by(self, size: float) -> bool:
        is_above = bool(size > self.limit)
        self.sides.add(is_above)
        return is_above

    def record(self, size: float) -> None:
        """Record a size that other code, such as a kernel, compares with the limit."""
        self.exceeded_by(size)

    def cap(self, size: int) -> int:
        """Return the size, but no more than the limit."""
        return self.limit if self.exceeded_by(size) else size

    def count_parts(self, size: int) -> int:
        """Return how many parts within the limit it takes to hold this size."""
        return -(-size // self.limit) if self.exceeded_by(size) else 1


# Reading a table.
# Converting a frame whole saves a call for each column, but takes a float64 copy.
FRAME_ROWS = Threshold("a frame read column by column", 4096)
CONVERTED_CELLS = Threshold("a table converted by a kernel", 2**19)
COPIED_CELLS = Threshold("a table used without a copy", 2**22 - 1)  # a smaller copy does no harm
DECODED_CELLS = Threshold("bins decoded in batches", 2**20, least=64)

# Sorting and sketching the columns.
INSERTION_SORT_ENTRIES = Threshold("a radix sort", 40, least=None)
NARROW_DIGIT_ENTRIES = Threshold("a radix sort by wide digits", 1500, least=None)
UNCOUNTED_LEVELS = Threshold("a sketch that first tries counting values", 3)
SORTED_QUANTILE_ROWS = Threshold("quantiles found without sorting", 2**17)
# On fewer rows, threads only fight for the GIL.
SERIAL_QUANTILE_ROWS = Threshold("quantiles found on threads", 2**14)

# Laying out the bins.
ONE_BYTE_CODES = Threshold("codes of two bytes", 256, least=None)
ONE_TILE_BUNDLES = Threshold("several dense tiles", 32, least=None)
# With fewer rows, scanning histograms costs more than building them.
UNBUNDLED_ROWS = Threshold("features bundled", 2047)
NARROW_TABLE_BUNDLES = Threshold("too many bundles to repeat their codes", 6)
# Sparse data that is fuller than this is quicker as a dense table, and no larger.
DENSE_CELLS_PER_ENTRY = Threshold("sparse histograms", 12)
SPARSE_TILE_SLOTS = Threshold("several sparse tiles", 2**15, least=8)  # half a megabyte
# Histograms cost their bins at every node, and columns their entries at every level.
COLUMN_ENTRIES_PER_CUT = Threshold("histograms in place of a search of columns", 16)

# Growing the trees.
ONE_TASK_ROWS = Threshold("rows shared among tasks", 4095, least=None)
FIRST_CAPACITY = Threshold("a tree regrown with larger arrays", 2**14, least=4)  # in nodes
CACHED_HISTOGRAMS = Threshold("more nodes than cached histograms", 1024, least=2)
UNSCREENED_ENTRIES = Threshold("columns screened by bins", 4095)  # in an average column
# Python sees Ctrl-C only between calls of a kernel.
CELLS_BETWEEN_PAUSES = Threshold("a pause after every step", 2**28)

# Running rounds.
ONE_THREAD_CELLS = Threshold("a table for several threads", 2047)
COMPILED_ROUND_NODES = Threshold("too many nodes for a compiled round", 2**22)
COMPILED_ROUND_CELLS = Threshold("a round too long to go without a pause", 2**28)
ROUNDS_AT_ONCE = Threshold("more rounds than one call runs", 64, least=2)
PARALLEL_TREE_CELLS = Threshold("a table whose steps are worth sharing", 2**22)

# Saving, loading and inspecting a model.
BATCH_NODES = Threshold("trees handled in several batches", 2**15, least=8)
JSON_PIECE_BYTES = Threshold("JSON parsed in pieces", 2**19)

# Predicting.
WALKED_ROWS = Threshold("enough rows for a block", 4)
# Packing a model costs this many walks of a tree, and one more for each node.
WALKS_BEFORE_PACKING = Threshold("prediction by blocks", 8192, least=-(2**30))
EXPANDED_OUTPUTS = Threshold("too many outputs to pack a tree for each", 12)
PACKED_ROUTES = Threshold("too many routes to pack", 2**26)
PACKED_COLUMNS = Threshold("too many columns to pack", 2**19)
PACKED_KEYS = Threshold("too many keys to pack", 2**16)
ONE_BYTE_KEYS = Threshold("keys of two bytes", 256)
TOP_SPLITS = Threshold("splits below a tree's top", 255)  # an exit's number must fit a byte
# Larger trees do not stay in cache, so each is used on many rows.
CACHED_TREE_NODES = Threshold("blocks of many rows", 512)
# With more nodes than this for each column, a range of trees is likely to read all columns.
NODES_PER_COLUMN = Threshold("keys for the columns of all trees", 8)
SHAP_ROWS_ONE_BY_ONE = Threshold("SHAP values by blocks", 3)
# Fewer predictions are copied sooner than a metric's kernel is bound to them.
COPIED_PREDICTIONS = Threshold("predictions scored in place", 4096)
