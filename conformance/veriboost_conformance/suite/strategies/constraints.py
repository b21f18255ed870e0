"""Monotone and interaction constraints, in the text form that every xgboost release takes."""

from collections.abc import Collection

from hypothesis import strategies as st


def constraints(draw: st.DrawFn, wanted: Collection[str], width: int) -> dict[str, str]:
    """Draw the parameters of those constraints that are wanted, for `width` features."""
    params = {}
    if "monotone_constraints" in wanted:
        signs = draw(st.lists(st.sampled_from([1, -1, 0]), min_size=width, max_size=width))
        params["monotone_constraints"] = f"({','.join(map(str, signs))})"
    if "interaction_constraints" in wanted:  # groups may overlap, and may leave features out
        group = st.lists(st.integers(0, width - 1), min_size=1, max_size=3, unique=True)
        params["interaction_constraints"] = str(draw(st.lists(group, min_size=1, max_size=3)))
    return params
