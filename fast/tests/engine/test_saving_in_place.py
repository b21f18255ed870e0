"""Saving over a file that can be written but not replaced, as in containers and on Windows."""

import errno
import os
from unittest.mock import Mock

import pytest
from veriboost.core import XGBoostError
from veriboost.model.files.atomic import write_atomically

LOCKED_FOLDER, MOUNTED_FILE = ("open", errno.EACCES), ("replace", errno.EBUSY)


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "model.json").write_bytes(b"old model")
    return path


def refuse(monkeypatch, function, number):
    monkeypatch.setattr(os, function, Mock(side_effect=OSError(number, os.strerror(number))))


def test_a_file_that_is_open_is_saved_over(path):
    with path.open("rb"):
        write_atomically(path, b"new")
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"new")


@pytest.mark.parametrize("content", [b"new", b"a longer new model"])
@pytest.mark.parametrize("obstacle", [LOCKED_FOLDER, MOUNTED_FILE])
def test_a_file_that_cannot_be_replaced_is_saved_over(obstacle, content, path, monkeypatch):
    refuse(monkeypatch, *obstacle)
    write_atomically(path, content)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], content)


@pytest.mark.parametrize("content", [b"new", b"a longer new model"])
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failure_puts_the_old_bytes_back(failure, content, path, monkeypatch):
    refuse(monkeypatch, *LOCKED_FOLDER)
    monkeypatch.setattr(os, "fsync", Mock(side_effect=[failure, None]))
    with pytest.raises((XGBoostError, KeyboardInterrupt)):
        write_atomically(path, content)
    assert path.read_bytes() == b"old model"


def test_a_new_file_in_a_locked_folder_is_refused(tmp_path, monkeypatch):
    refuse(monkeypatch, *LOCKED_FOLDER)
    with pytest.raises(XGBoostError, match=r"new\.json.*Permission denied"):
        write_atomically(tmp_path / "new.json", b"new")
