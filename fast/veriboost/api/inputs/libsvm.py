"""The libsvm files that DMatrix opens by name."""

from typing import Any

from veriboost.settings.errors import XGBoostError

_SUFFIX = "?format=libsvm"


def read_libsvm(address: str) -> tuple[Any, dict[str, Any]]:
    """A sparse matrix, and the labels and query ids beside it."""
    if not address.endswith(_SUFFIX):
        raise XGBoostError(
            f"Opening {address!r} is not supported: DMatrix opens only libsvm files, named "
            f"'FILE{_SUFFIX}'. Read any other file into an array or a data frame first."
        )
    from sklearn.datasets import load_svmlight_file

    path = address.removesuffix(_SUFFIX)
    try:
        features, labels, query_ids = load_svmlight_file(path, zero_based=True, query_id=True)
    except (OSError, ValueError, OverflowError) as error:
        raise XGBoostError(f"Cannot read {path!r} as libsvm: {error}.") from None
    return features, {"label": labels, "qid": query_ids}
