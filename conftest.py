"""Every test starts with nothing set, as a new user does."""

import os

os.environ.pop("VERIBOOST_DIALECT", None)
