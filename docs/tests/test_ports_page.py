"""The examples of docs/ports.md give what they show. That with ONNX runs in `tox -e converters`."""

import doctest
import re
import runpy
from pathlib import Path

import pytest
from veriboost_conformance.cli import main

PAGE = (Path(__file__).parents[1] / "ports.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("heading", ["An ONNX file", "Any language"])
def test_the_example_gives_what_it_shows(heading, tmp_path, monkeypatch, capsys):
    if "ONNX" in heading:
        pytest.importorskip("onnxmltools")
    monkeypatch.chdir(tmp_path)
    (section,) = (part for part in PAGE.split("\n## ") if part.startswith(heading))
    for name, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", section, re.DOTALL):
        Path(name).write_text(code)
    (session,) = re.findall(r"```console\n(.*?)```", section, re.DOTALL)
    for step in session.split("$ ")[1:]:
        line, shown = step.split("\n", 1)
        program, *arguments = line.split()
        if program == "python":
            runpy.run_path(*arguments)
        else:
            main(arguments)
        printed = capsys.readouterr().out
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed
