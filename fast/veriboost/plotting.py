"""Pictures of a model and of its training. They need the extra `plot`."""

from veriboost.api.plots.charts import plot_importance, plot_learning_curve
from veriboost.api.plots.trees import plot_tree, to_graphviz

__all__ = ["plot_importance", "plot_learning_curve", "plot_tree", "to_graphviz"]
