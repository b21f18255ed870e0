"""What every test starts from."""

import gc
import os

os.environ.pop("VERIBOOST_DIALECT", None)  # nothing is set, as for a new user
# With all the libraries and tests loaded, the default threshold spends much of a run collecting.
gc.set_threshold(50_000)
