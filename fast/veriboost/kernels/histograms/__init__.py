"""Split search over histograms, for hist and approx: algorithm 2 of the paper.

bin_matrix    the binned table, and the loops that add its rows into a histogram
planning      which histograms to build from rows, and which to get by subtraction
building      the tasks that build them
searching     the scan of a histogram for the best split
categories    the same for a categorical feature
partition     dividing a split's rows between its children
"""
