"""Small random problems that mix everything in `extensions`, for test_recorded.py."""

import math
import random

import veriboost_reference as ref


def amount(draw):
    return draw.choice([1, 2, draw.uniform(0.1, 9)])


def interval(draw):
    time = amount(draw)
    return draw.choice([(time, time), (time, time), (0, time), (time, math.inf), (time, time + 2)])


def bit(draw):
    return draw.randint(0, 1)


def count(draw):
    return draw.randint(0, 4)


def signed(draw):
    return draw.choice([-1, 1, 1]) * amount(draw)


RANKING = {
    "lambdarank_pair_method": ["topk", "mean"],
    "lambdarank_num_pair_per_sample": [None, 1, 3],
    "lambdarank_normalization": [True, True, False],
    "lambdarank_score_normalization": [True, True, False],
    "ndcg_exp_gain": [True, False],
}
SCALED = {"scale_pos_weight": [None, None, 2.5]}
ALPHAS = [0.5, [0.3], [0.1, 0.5, 0.9], [0, 1]]
AFT = {
    "aft_loss_distribution": ["normal", "logistic", "extreme"],
    "aft_loss_distribution_scale": [None, 0.02, 0.4, 3.61],
}

# For each objective: its labels, its metrics, and choices for its own parameters.
OBJECTIVES = {
    "reg:squarederror": (count, ["rmse", "mae"], {}),
    "binary:logistic": (bit, ["logloss", "error"], SCALED),
    "reg:logistic": (lambda draw: draw.randint(0, 4) / 4, [], SCALED),
    "binary:logitraw": (bit, [], SCALED),
    "binary:hinge": (bit, [], {}),
    "count:poisson": (count, [], {}),
    "reg:gamma": (amount, ["gamma-deviance", "gamma-nloglik"], SCALED),
    "reg:tweedie": (count, [], {"tweedie_variance_power": [None, 1.2, 1.93]}),
    "reg:squaredlogerror": (amount, [], {}),
    "reg:pseudohubererror": (signed, [], {"huber_slope": [None, 0.7, 3.61]}),
    "reg:absoluteerror": (signed, [], {}),
    "reg:quantileerror": (signed, [], {"quantile_alpha": ALPHAS}),
    "reg:expectileerror": (signed, [], {"expectile_alpha": ALPHAS}),
    "survival:cox": (signed, [], {}),
    "survival:aft": (interval, ["aft-nloglik", "interval-regression-accuracy"], AFT),
    "rank:pairwise": (bit, ["auc", "pre@2", "map-"], RANKING),
    "rank:ndcg": (count, ["ndcg-", "ndcg@2-"], RANKING),
    "rank:map": (bit, [], RANKING),
}
NOT_IN_3_2 = ("reg:absoluteerror", "reg:quantileerror", "reg:expectileerror")
ONE_COLUMN = ("reg:quantile", "reg:expectile", "survival", "rank")

OPTIONS = {
    "alpha": [0.1],
    "base_score": [0.25],
    "colsample_bylevel": [0.7],
    "colsample_bynode": [0.7],
    "colsample_bytree": [0.8],
    "eta": [0.1, 0.7],
    "gamma": [0.05],
    "grow_policy": ["lossguide"],
    "lambda": [0.1, 2],
    "max_bin": [3, 5],
    "max_cat_threshold": [2, 4],
    "max_delta_step": [0.3, 2],
    "max_depth": [2, 3],
    "max_leaves": [4],
    "num_parallel_tree": [2],
    "seed": [42],
    "seed_per_iteration": [True],
    "subsample": [0.8],
}


def random_features(draw, num_row, num_feature):
    missing, most = draw.choice([0, 0.2]), [draw.choice([2, 5, 8]) for _ in range(num_feature)]
    return [
        [math.nan if draw.random() < missing else draw.randint(0, top) for top in most]
        for _ in range(num_row)
    ]


def random_structure(draw, num_feature, exact):
    """Return constraints, and the keywords that describe the features."""
    features = range(num_feature)
    params = {"max_cat_to_onehot": draw.choice([None, 1, 7])}
    columns = {}
    if draw.random() < 0.4:
        params["monotone_constraints"] = tuple(draw.randint(-1, 1) for _ in features)
    if draw.random() < 0.3:
        groups = [[f for f in features if draw.random() < 0.6] or [0] for _ in range(2)]
        params["interaction_constraints"] = str(groups)
    if draw.random() < 0.5 and not exact:
        columns["feature_types"] = [draw.choice("qc") for _ in features]
    if draw.random() < 0.4:
        columns["feature_weights"] = [draw.choice([0, 0.7, 1, 3]) for _ in features]
    return params, columns


def further_problem(seed):
    draw = random.Random(seed)
    objective = list(OBJECTIVES)[seed % len(OBJECTIVES)]
    label, metrics, choices = OBJECTIVES[objective]
    num_row, num_feature = draw.choice([6, 12, 20]), draw.randint(1, 4)
    method = draw.choice(["hist", "hist", "approx", "exact"])
    params, columns = random_structure(draw, num_feature, method == "exact")
    params |= {name: draw.choice(values) for name, values in OPTIONS.items() if draw.random() < 0.3}
    params |= {name: draw.choice(values) for name, values in choices.items()}
    params |= {"objective": objective, "tree_method": method, "eval_metric": metrics}
    params["min_child_weight"] = draw.choice([0, 0.1, 0.1, 1])
    if method == "exact":
        params.pop("colsample_bynode", None)
    if method == "approx" and "interaction_constraints" in params:
        params.pop("num_parallel_tree", None)  # xgboost breaks the constraint: see test_extensions

    several = not objective.startswith(ONE_COLUMN) and draw.random() < 0.25
    labels = [[label(draw), label(draw)] if several else label(draw) for _ in range(num_row)]
    qid = sorted(draw.randint(0, 2) for _ in labels) if objective.startswith("rank") else None
    weights = [draw.choice([0.3, 1, 2.7]) for _ in set(qid or range(num_row))]
    alphas = params.get("quantile_alpha") or params.get("expectile_alpha")
    outputs = len(alphas) if isinstance(alphas, list) else 1 + several
    margins = [[draw.uniform(-1, 1) for _ in range(outputs)] for _ in labels]
    data = ref.Dataset(
        random_features(draw, num_row, num_feature),
        labels,
        draw.choice([None, weights]),
        draw.choice([None, None, margins]),
        qid,
    )
    return {name: value for name, value in params.items() if value is not None}, data, 2, columns
