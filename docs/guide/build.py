"""Bring the guide's listings and figures up to date, or with --check say whether they are."""

import sys
from pathlib import Path

from cogapp import Cog

GUIDE = Path(__file__).parent


def update_listings(check: bool) -> int:
    pages = sorted(str(page) for page in GUIDE.glob("*.md"))
    options = ["-U", "--verbosity=1", "-I", str(GUIDE), "-p", "from listings import listing"]
    return Cog().main(["cog", "--check" if check else "-r", *options, *pages])


def update_figures(check: bool) -> int:
    import figures

    stale = 0
    for draw in figures.FIGURES:
        path, figure = GUIDE / "images" / f"{draw.__name__.replace('_', '-')}.png", draw()
        # Pixels vary with matplotlib's version, so a file carries a digest of what it shows.
        digest = figures.digest(figure)
        if path.exists() and digest.encode() in path.read_bytes():
            continue
        print(f"{path} is out of date" if check else f"Drawing {path}")
        stale += check
        if not check:
            figure.savefig(path, dpi=110, metadata={"Comment": digest})
    return stale


if __name__ == "__main__":
    check = "--check" in sys.argv
    sys.exit(update_listings(check) + update_figures(check))
