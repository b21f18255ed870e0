"""The binary format that xgboost wrote before JSON. It is recognised, and not read."""

import re

# A header of 136 bytes, often after a mark. Then come the names of the objective and the booster,
# each after its length in eight bytes.
_START = re.compile(rb"(binf)?.{136}.\0{7}[\w:-]+.\0{7}(gbtree|gblinear|dart)", re.DOTALL)

REFUSAL = (
    "it is in xgboost's old binary format. Convert it under xgboost 3.0 or earlier, with "
    "xgboost.Booster(model_file=path).save_model('model.json')"
)


def looks_like(raw: bytes) -> bool:
    return bool(_START.match(raw))
