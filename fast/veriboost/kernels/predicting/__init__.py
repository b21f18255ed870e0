"""Finding the leaves that rows reach in finished trees.

`walking` is the plain way, which needs no preparation. `single_row` serves one row as soon as
it can. For many rows, `packing` rewrites the trees and `blocks` runs them. All add a row's leaves
in tree order and in float32, so all give the same bits.
"""
