"""The matrices: `DMatrix`, `QuantileDMatrix`, and the `DataIter` that feeds one in batches."""
