import pytest
from veriboost_conformance.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run `veriboost ...` in an empty folder, and return its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # so that the path is restored afterwards

    def run(line):
        try:
            code = main(line.split())
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run
