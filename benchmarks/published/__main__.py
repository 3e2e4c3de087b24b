"""`make publish`: run all that is published, and rewrite the tables of the README and the docs."""

import argparse
import sys
from pathlib import Path

from dialogym import files
from dialogym.benchmarks.published.pages import refreshed, tangram_picture
from dialogym.benchmarks.published.plan import publish
from dialogym.errors import DialogymError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", nargs="*", help="only these tracks or suites")
    parser.add_argument("--method", nargs="+", default=[], help="only these methods")
    parser.add_argument("--out", default="build/published", help="keeps what is finished")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    try:
        publish(given.out, given.tracks, given.method, given.jobs, _show)
    except DialogymError as error:
        parser.exit(2, f"Error: {error}\n")
    for page in [*Path().glob("README.md"), *Path("docs").glob("*.md")]:
        files.write_whole(page, refreshed(files.read_text(page)))
    if Path("docs/images").is_dir():
        files.write_whole("docs/images/tangrams.png", tangram_picture())


def _show(track: str, done: int, total: int) -> None:
    print(f"{track}: {done}/{total}", end="\r" if done < total else "\n", file=sys.stderr)


if __name__ == "__main__":
    main()
