"""The check of a port: does a converted model predict what the original does?

Each part needs only those above it. Read them in this order:

    forest, links     the trees as flat arrays; from margins to predictions
    standard          what xgboost predicts, and how far a right port may be from that
    probes, packing   the values to try at each node; many of them in one row
    rows              the table of rows, and what it can show
    digits, evidence  numbers that were printed; a port's answers beside the standard
    causes, nodes     faults of the whole model; faults of one node
    report, verdict   what is said of a port, and how that is decided
    check             the entry point
    onnx              an ONNX file as a port
"""

from .check import check_port
from .report import PortReport

__all__ = ["PortReport", "check_port"]
