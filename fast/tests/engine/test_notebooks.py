"""What a notebook shows, with IPython's `display` replaced by a list."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import veriboost
from veriboost.native import notice


@pytest.fixture
def drawings(monkeypatch):
    drawings = []

    def display(drawing, display_id):
        drawings.append(drawing)
        return SimpleNamespace(update=drawings.append)

    shell = SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    return drawings


def test_the_progress_bar_ends_on_the_last_round_and_score(drawings):
    data = veriboost.DMatrix(np.eye(9), np.arange(9))
    veriboost.train({}, data, 3, [(data, "<b>")], callbacks=[veriboost.callback.ProgressBar()])
    first, *_, last = (each._repr_mimebundle_(None, None)["text/html"] for each in drawings)
    assert "0/3" in first
    assert "3/3" in last and "&lt;b&gt;-rmse" in last


@pytest.mark.parametrize("verbosity", [0, 1])
def test_a_compile_is_announced_unless_silenced(verbosity, drawings, capsys, monkeypatch):
    monkeypatch.setattr(notice, "_has_announced", False)
    with veriboost.config_context(verbosity=verbosity):
        notice.announce_compiling()
    assert capsys.readouterr().err.count("compiling") == verbosity
