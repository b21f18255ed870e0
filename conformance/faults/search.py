"""Print the first property that the engine fails under a profile: `search.py PROFILE FILE`.

FILE is the engine's file that has the fault. It decides only which properties are tried first.
"""

import sys

from veriboost_conformance.suite.implementations import BUILT_IN
from veriboost_conformance.suite.registry import PROPERTIES, Property
from veriboost_conformance.suite.runner import Status, run_property

# By a word in the file's path, words in the names of the properties that are likely to run it.
_LIKELY = {
    "dropout": ["dropout"],
    "vector_": ["vector_leaves"],
    "gradient_based": ["gradient_based", "vector_leaves"],
    "updating": ["update", "pruned"],
    "position_bias": ["unbiased", "position_biases"],
    "estimators": ["estimator"],
    "api/training": ["callbacks", "cross_valid", "custom", "continued"],
    "matrices": ["matrix", "on_bins", "category_codes"],
    "converting": ["missing_values"],
    "inputs": ["matrix", "however", "category_codes"],
    "booster": ["by_hand", "however", "slices", "continued", "stored", "on_bins", "a_copy"],
    "model": ["stored", "dumps", "slices"],
    "shap": ["shap"],
    "predict": ["however", "fill_a_byte", "category_codes", "shap"],
    "objectives": ["its_metrics", "further", "metrics", "gradients", "ranking", "survival"],
    "": ["mixed", "matrix", "trees_with", "_identical"],
}


def main(profile: str, file: str) -> None:
    words = [word for part, words in _LIKELY.items() if part in file for word in words]

    def rank(prop: Property) -> int:
        return next((index for index, word in enumerate(words) if word in prop.name), len(words))

    engine = BUILT_IN["engine"]
    for prop in sorted((prop for prop in PROPERTIES.values() if prop.concerns(engine)), key=rank):
        # An expected failure is not shrunk, which saves most of the time.
        if run_property(prop, engine, profile, seed=0, may_fail=True).status is Status.EXPECTED:
            print(prop.name)
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
