"""What MkDocs needs to make a site of pages that are written to be read in the repository."""

import html
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
TOP_PAGES = {"README.md": "index.md"} | {name: name for name in ("CHANGELOG.md", "CONTRIBUTING.md")}
LINK_TO_SOURCE = re.compile(r"\[([^][]+)\]\((?![a-z]+:|#)(?![^)]*\.(?:md|png|svg)\b)[^)]+\)")
FORMULA = re.compile(r'(?<=<div class="arithmatex">)\\\[(.*?)\\\]', re.DOTALL)


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the pages at the top of the repository. The README is the home page."""
    for source, name in TOP_PAGES.items():
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        files.append(File.generated(config, name, content=text))


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Unlink source files, which the site does not hold."""
    return LINK_TO_SOURCE.sub(r"\1", markdown).replace("](../CONTRIBUTING.md", "](CONTRIBUTING.md")


def on_page_content(page_html: str, **_: Any) -> str:
    """Turn formulas into MathML, which browsers draw without a script or a network."""
    return FORMULA.sub(lambda found: convert(html.unescape(found[1]), display="block"), page_html)
