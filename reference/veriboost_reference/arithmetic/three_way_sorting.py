"""The order in which Microsoft's sort leaves equal values. `sorting` says why that matters.

It is an introsort too, but its partition gathers the values that equal the pivot in a block.
"""

from collections.abc import Sequence

from .sorting import WeightedValue, heapsort

SHORT = 32


def three_way_sort(column: Sequence[WeightedValue], patience: int) -> list[WeightedValue]:
    """Sort by value. Each level of partitions spends a quarter of the patience."""
    if len(column) <= SHORT:
        return sorted(column, key=lambda pair: pair[0])
    if patience == 0:
        return heapsort(column)
    low, equal, high = Partition(column).parts()
    patience = patience // 2 + patience // 4
    return three_way_sort(low, patience) + equal + three_way_sort(high, patience)


class Partition:
    """A column with a block of pivots in its middle, from which two scans go outward."""

    def __init__(self, column: Sequence[WeightedValue]) -> None:
        self.pairs = list(column)
        self.first = self.down = len(column) // 2  # the block starts, and the scan has come, here
        self.after = self.up = self.first + 1  # and likewise above
        self.pivot = self.centre_median()

    def swap(self, i: int, j: int) -> None:
        self.pairs[i], self.pairs[j] = self.pairs[j], self.pairs[i]

    def order(self, low: int, middle: int, high: int) -> None:
        """Put the values at three places in order."""
        for i, j in ((low, middle), (middle, high), (low, middle)):
            if self.pairs[j][0] < self.pairs[i][0]:
                self.swap(i, j)

    def centre_median(self) -> float:
        """Move a median of three to the middle, or in a long column a median of three medians."""
        middle, last = len(self.pairs) // 2, len(self.pairs) - 1
        step = len(self.pairs) // 8 if last > 40 else 0
        for centre in (step, middle, last - step):
            self.order(centre - step, centre, centre + step)
        self.order(step, middle, last - step)
        return self.pairs[middle][0]

    def finds_smaller_above(self) -> bool:
        """Scan upward to a value that belongs below. Pivots on the way join the block."""
        while self.up < len(self.pairs) and self.pairs[self.up][0] >= self.pivot:
            if self.pairs[self.up][0] == self.pivot:
                self.swap(self.after, self.up)
                self.after += 1
            self.up += 1
        return self.up < len(self.pairs)

    def finds_larger_below(self) -> bool:
        """Scan downward likewise."""
        while self.down > 0 and self.pairs[self.down - 1][0] <= self.pivot:
            self.down -= 1
            if self.pairs[self.down][0] == self.pivot:
                self.first -= 1
                self.swap(self.first, self.down)
        return self.down > 0

    def move_block_up(self) -> None:
        """Make room below the block for the smaller value that was found."""
        if self.after < self.up:
            self.swap(self.first, self.after)
        self.swap(self.first, self.up)
        self.first, self.after, self.up = self.first + 1, self.after + 1, self.up + 1

    def move_block_down(self) -> None:
        """Make room above the block for the larger value that was found."""
        self.first, self.after, self.down = self.first - 1, self.after - 1, self.down - 1
        self.swap(self.down, self.first)
        self.swap(self.first, self.after)

    def parts(self) -> tuple[list[WeightedValue], list[WeightedValue], list[WeightedValue]]:
        """Return the values below the pivot, those that equal it, and those above."""
        while True:
            match self.finds_smaller_above(), self.finds_larger_below():
                case True, True:
                    self.swap(self.up, self.down - 1)
                    self.up, self.down = self.up + 1, self.down - 1
                case True, False:
                    self.move_block_up()
                case False, True:
                    self.move_block_down()
                case _:
                    pairs, first, after = self.pairs, self.first, self.after
                    return pairs[:first], pairs[first:after], pairs[after:]
