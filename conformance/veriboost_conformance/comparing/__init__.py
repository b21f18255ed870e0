"""Are two models the same? If not, where do they first part, why, and does it matter?

names, differences   match the features by name, and find the first node that differs
evident              the causes that the two models show by themselves
reading              read one table for both models
predictions          how far the predictions move
sides                each model's audit
trainings, builds    what the audits show to differ: data and parameters; release and platform
nodes                how that shows at the node
causes               the cause, from those three
results, compare     the report, and the entry point
"""

from .compare import compare

__all__ = ["compare"]
