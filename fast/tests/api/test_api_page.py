"""The pages on the API are true of veriboost and of the installed xgboost."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import veriboost as xgb
import xgboost
from veriboost.objectives import METRICS, OBJECTIVES
from veriboost.settings import parsing

DOCS = Path(__file__).parents[3] / "docs"
PAGE = "".join((DOCS / page).read_text(encoding="utf-8") for page in ("api.md", "api-names.md"))
ESTIMATORS = [name for name in xgb.__all__ if name.startswith("XGB")]


def cells(row):
    line = re.search(
        rf"^\| `?{row}`? \|(.*)\|$", PAGE.partition("# Names and their status")[2], re.MULTILINE
    )
    return [set(re.findall("`(.+?)`", cell)) for cell in line[1].split("|")]


def public(lib, scope):
    """Each public name in a scope, with what it names."""
    if scope in ("xgboost", "callback"):
        module = lib if scope == "xgboost" else lib.callback
        return {name: getattr(module, name) for name in module.__all__}
    owners = [getattr(lib, name) for name in (ESTIMATORS if scope == "Estimators" else [scope])]
    return {
        name: getattr(owner, name)
        for owner in owners
        for name in dir(owner)
        if not re.match(r"_|set_\w+_request|get_metadata_routing", name)
    }


@pytest.mark.parametrize("scope", ["xgboost", "callback", "DMatrix", "Booster", "Estimators"])
def test_every_name_is_listed_with_its_status(scope):
    supported, different, absent = cells(scope)
    ours, theirs = public(xgb, scope).keys(), public(xgboost, scope).keys()
    assert ours & (theirs | {"interpret"}) == supported | different  # which 3.2 lacks
    assert theirs - ours <= absent
    assert not absent & ours
    assert all(f"{name}(" in PAGE for name in ours - theirs - {"n_classes_", "interpret"})


def arguments(function):
    found = inspect.signature(function).parameters
    return {name: a.default for name, a in found.items() if a.kind != a.VAR_KEYWORD}


@pytest.mark.parametrize("scope", ["xgboost", "callback", "DMatrix", "Booster", "Estimators"])
def test_arguments_have_xgboosts_names_and_defaults(scope):
    # Ours differ in how text is shown, and follow 3.4 where 3.2 has categories off and an enum.
    own_default = {"logger", "values_format", "enable_categorical", "data_split_mode"}
    ours, theirs = public(xgb, scope), public(xgboost, scope)
    for name in ours.keys() & theirs.keys():
        if callable(theirs[name]):
            mine = arguments(xgb.DMatrix) if name == "QuantileDMatrix" else {}
            mine |= arguments(ours[name])
            for argument, default in arguments(theirs[name]).items():
                assert argument in mine, (name, argument)
                if argument not in own_default and default is not inspect.Parameter.empty:
                    assert repr(mine[argument]) == repr(default), (name, argument)


@pytest.mark.parametrize("scope", ["xgboost", "DMatrix", "Booster", "Estimators"])
def test_arguments_that_may_go_by_position_are_in_xgboosts_order(scope):
    ours, theirs = public(xgb, scope), public(xgboost, scope)
    for name in ours.keys() & theirs.keys():
        if callable(theirs[name]):
            found = inspect.signature(ours[name]).parameters.values()
            mine = [a.name for a in found if a.kind == a.POSITIONAL_OR_KEYWORD]
            assert all(a == b for a, b in zip(mine, arguments(theirs[name]), strict=False)), name


def xgboosts_objectives(data):
    """xgboost lists them only when it refuses another."""
    with pytest.raises(xgboost.core.XGBoostError) as refusal:
        xgboost.train({"objective": "none"}, data, 1)
    names = re.findall(r"candidate: (\S+)", str(refusal.value))
    assert "reg:squarederror" in names
    return names


def xgboosts_parameters():
    """Every parameter, with its default, that a configuration reveals."""
    found = {}
    data = xgboost.DMatrix(np.eye(2), [1, 1], label_lower_bound=[1, 1], label_upper_bound=[1, 1])
    jobs = [
        {"objective": name, "quantile_alpha": 0.5, "expectile_alpha": 0.5} for name in OBJECTIVES
    ]
    for params in [{}, {"tree_method": "exact"}, {"booster": "dart"}, *jobs]:
        name = params.get("objective", "")
        params |= {"verbosity": 0, "num_class": 2 * name.startswith("multi")}
        if not name or name in xgboosts_objectives(data):
            config = xgboost.train(params, data, 1).save_config()
            found = dict(re.findall(r'"(\w+)":"([^"]*)"', config)) | found
    for name in ("name", "num_feature", "num_trees", "rng_state"):  # state, not settings
        found.pop(name, None)
    return found


@pytest.mark.filterwarnings("ignore")
def test_every_parameter_is_listed_with_its_status():
    rows = (
        "Supported",
        "Checked, but without effect",
        "Refused unless at xgboost's default",
        "Refused",
    )
    (supported,), (idle,), (at_default,), (refused,) = map(cells, rows)
    defaults = xgboosts_parameters()
    assert defaults.keys() <= supported | idle | at_default | refused
    assert supported | idle | {"dialect", "order_free", "platform"} == {
        *parsing.READERS,
        *parsing.ALIASES,
    }
    xgb.Booster({name: defaults[name] for name in (idle | at_default) & defaults.keys()})
    for name in at_default | refused:
        with pytest.raises(ValueError, match=f"{name}=0.5 is not supported"):
            xgb.Booster({name: 0.5})


def test_objectives_and_metrics_are_listed():
    assert cells("Objectives") == [set(OBJECTIVES)]
    assert cells("Metrics") == [set(METRICS)]


def test_the_example_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert re.fullmatch(r"\d+ \[.*\]\n", capsys.readouterr().out)
