import json

import numpy as np
import pytest

DRINKS = ["latte", "mocha", "flat white", "chai", "cocoa", "cortado", "espresso", "抹茶"]


@pytest.fixture(scope="session")
def cafe(tmp_path_factory):
    """A synthetic log in which only the barista names the drink, and knows each customer's."""
    rng, lines = np.random.default_rng(0), []
    for _ in range(6):
        for user in range(24):
            texts = [
                str(rng.choice(["Hello!", "Good morning.", "One coffee, please."])),
                f"Your usual {DRINKS[user % len(DRINKS)]}?",
                str(rng.choice(["Yes.", "Exactly."])),
                str(rng.choice(["Please pay.", "That is three pounds.", "Cash or card?"])),
            ]
            turns = [{"speaker": ("user", "agent")[n % 2], "text": t} for n, t in enumerate(texts)]
            lines.append(json.dumps({"user": f"u{user}", "turns": turns}))
    path = tmp_path_factory.mktemp("ranking") / "cafe.jsonl"
    path.write_text("\n".join(lines))
    return path
