"""From columns to cuts: the weighted quantile sketches."""
