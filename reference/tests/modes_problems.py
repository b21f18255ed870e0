"""Small random trainings in stages, for test_training_modes.py.

Each is built around one of dropout, gradient-based sampling, updating, unbiased ranking and vector
leaves, and mixes in the others. Some are combinations that a release refuses.
"""

import random

import veriboost_reference as ref
from further_problems import (
    ALPHAS,
    OPTIONS,
    RANKING,
    amount,
    bit,
    random_features,
    random_structure,
    signed,
)

MODES = ["dropout", "gradient_based", "update", "unbiased", "vector"]
# For each objective: its labels, and choices for its own parameters.
OBJECTIVES = {
    "reg:squarederror": (signed, {}),
    "binary:logistic": (bit, {}),
    "count:poisson": (amount, {}),
    "multi:softprob": (lambda draw: draw.randint(0, 2), {"num_class": [3, 4]}),
    "reg:quantileerror": (signed, {"quantile_alpha": ALPHAS[2:3]}),
    "reg:expectileerror": (signed, {"expectile_alpha": ALPHAS[2:3]}),
}
CLICKS = RANKING | {
    "objective": ["rank:pairwise", "rank:ndcg", "rank:map"],
    "eval_metric": ["ndcg-"],  # without the "-", older releases refuse some weights
    "lambdarank_unbiased": [True],
    "lambdarank_bias_norm": [None, 0, 0.3, 2],
}
DROPOUT = {
    "rate_drop": [0, 0.2, 0.6, 1],
    "one_drop": [False, True],
    "skip_drop": [0, 0, 0.3],
    "sample_type": ["uniform", "weighted"],
    "normalize_type": ["tree", "forest"],
}
BY_GRADIENT = {"sampling_method": ["gradient_based"], "subsample": [0.05, 0.3, 0.5, 0.9]}
VECTORS = {"multi_strategy": ["multi_output_tree"], "tree_method": ["hist"]}
UPDATE = {
    "process_type": ["update"],
    "updater": ["refresh", "prune", "refresh,prune", "prune,refresh"],
    "refresh_leaf": [None, True, False],
    "gamma": [None, 0.1, 2],
    "max_depth": [None, 1, 2],
}


def chosen(draw, choices):
    params = {name: draw.choice(values) for name, values in choices.items()}
    return {name: value for name, value in params.items() if value is not None}


def random_data(draw, label, num_feature, num_target, is_ranking):
    num_row = draw.choice([6, 12, 20])
    labels = [[label(draw) for _ in range(num_target)] for _ in range(num_row)]
    qid = sorted(draw.randint(0, 2) for _ in labels) if is_ranking else None
    weights = [draw.choice([0.3, 1, 2.7]) for _ in set(qid or range(num_row))]
    rows = random_features(draw, num_row, num_feature)
    return ref.Dataset(rows, labels, draw.choice([None, weights]), None, qid)


def stage_params(draw, mode, version, mixing):
    def uses(one):
        return one == mode or draw.random() < mixing

    params = {name: draw.choice(values) for name, values in OPTIONS.items() if draw.random() < 0.25}
    params["min_child_weight"] = draw.choice([0, 0.1, 0.1, 1])
    params["tree_method"] = draw.choice(["hist", "hist", "approx", "exact"])
    params |= chosen(draw, DROPOUT) if uses("dropout") else {}
    params |= chosen(draw, BY_GRADIENT) if uses("gradient_based") else {}
    if uses("vector"):
        params |= chosen(draw, VECTORS)
        if version == "3.5" and draw.random() < 0.3:
            params["multi_projection_ratio"] = draw.choice([0.4, 0.5, 0.8])
    if params["tree_method"] == "exact":
        params.pop("colsample_bynode", None)
    return params


def staged_problem(seed, version):
    """Return the keywords that describe the features, and each stage's params, data and rounds."""
    draw, mode = random.Random(seed), MODES[seed % len(MODES)]
    objective = draw.choice(list(OBJECTIVES)[: 4 if version == "3.2" else None])
    label, choices = (bit, CLICKS) if mode == "unbiased" else OBJECTIVES[objective]
    common = {"objective": objective} | chosen(draw, choices)
    num_target = 1 if choices else draw.choice([2, 3, 5] if mode == "vector" else [1, 1, 2])
    num_feature = draw.randint(1, 4)
    structure, columns = random_structure(draw, num_feature, exact=draw.random() < 0.3)
    if version == "3.2" and mode == "vector" and draw.random() < 0.8:
        structure, columns = {}, {}
    if mode == "update" and draw.random() < 0.7:
        structure.pop("monotone_constraints", None)
    common |= {name: value for name, value in structure.items() if value is not None}
    if mode == "dropout" and draw.random() < (0.9 if version == "3.2" else 0.3):
        common["booster"] = "dart"

    modes = draw.choice([[mode], [mode], [mode, mode], ["plain", mode], [mode, "plain"]])
    stages = []
    for one in ["plain", *modes] if mode == "update" else modes:
        params = common | stage_params(draw, one, version, 0.03 if mode == "update" else 0.2)
        if "feature_types" in columns or "interaction_constraints" in params:
            params["tree_method"] = "hist"  # approx breaks these constraints: see test_extensions
        rounds = draw.randint(2, 4)
        if one == "update":
            params |= chosen(draw, UPDATE)
            rounds = stages[-1][2] - draw.choice([0, 0, 1]) or 1
        for name in ("num_parallel_tree", "base_score") if stages else ():
            params.pop(name, None)  # the model has its own
        data = random_data(draw, label, num_feature, num_target, mode == "unbiased")
        stages.append((params, data, rounds))
    return columns, stages
