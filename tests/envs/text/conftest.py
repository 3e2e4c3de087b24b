from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def phrasings():
    """Each reply in phrasings.txt, as (state, meaning, text)."""
    rows = []
    for block in Path(__file__).with_name("phrasings.txt").read_text("utf-8").split("\n\n")[1:]:
        heading, *texts = block.splitlines()
        state, meant = heading.strip("[]").split(" ", 1)
        rows += [(state, meant, text.replace("\\n", "\n")) for text in texts]
    return rows
