"""What MkDocs needs to make a site of pages that are written to be read in the repository."""

import html
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

README = Path(__file__).parents[1] / "README.md"
LINK_TO_SOURCE = re.compile(r"\[([^][]+)\]\((?![a-z]+:|#)(?![^)]*\.(?:md|png|svg)\b)[^)]+\)")
FORMULA = re.compile(r'(?<=<div class="arithmatex">)\\\[(.*?)\\\]', re.DOTALL)


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Make the README the home page."""
    text = README.read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=text))


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Unlink source files, which the site does not hold."""
    return LINK_TO_SOURCE.sub(r"\1", markdown)


def on_page_content(page_html: str, **_: Any) -> str:
    """Turn formulas into MathML, which browsers draw without a script or a network."""
    return FORMULA.sub(lambda found: convert(html.unescape(found[1]), display="block"), page_html)
