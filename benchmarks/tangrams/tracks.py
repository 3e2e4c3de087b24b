"""The tracks `tangrams` and `tangrams-small`. The project holds none of the speakers' words."""

from typing import Any

from dialogym.benchmarks.people.dataset import Dataset

DESCRIPTIONS = {
    "tangrams": "Real words: 175 people describe twelve figures six times each",
    "tangrams-small": "The first 20 speakers of tangrams and one seed, for language models",
}

HAWKINS, BOYCE = "hawkins2020_characterizing_cued", "boyce2024_interaction"
_CHECKSUMS = {
    f"{BOYCE}/choices.csv": "b8a56c3e93453c64a8350d6ba7357dc64fe0f74612f75e9e8d165c2a848f1639",
    f"{BOYCE}/messages.csv": "064a81aeaaece02fc0b92cb3eafa21f5844039be2044f7a912d49d27b2a47be1",
    f"{BOYCE}/trials.csv": "f3068e151324d5118440343fa511e0552fd19cc3771b5aa10543ec84fad5499c",
    f"{HAWKINS}/choices.csv": "e680e2f5d2ba50a0b9226d13cd366b39b096b86a8f9684d71bd8c92a7f829727",
    f"{HAWKINS}/messages.csv": "a125c53d293c18865327644f99e53bbee82ea5dc44d980b30752daaebed3a2b0",
    f"{HAWKINS}/trials.csv": "862062070d293fe8001280fa4a12e828809552dae4a3bab51d3f9626b38182c9",
}
RECORDS = Dataset(
    folder="tangrams",
    url="https://raw.githubusercontent.com/refbank/refbank-import/"
    "b55cb0da954f77e5314d12e6137671ef170cdae6/harmonized_data",
    checksums=_CHECKSUMS,
    credit="Hawkins, Frank and Goodman, Cognitive Science 44(6), 2020, and Boyce, Hawkins, Goodman "
    "and Frank, PNAS 121(28), 2024, as harmonised by the refbank project",
    licence="CC BY-NC, so commercial use is not allowed",
)


def tangram_track(name: str) -> dict[str, Any]:
    """The content of one of the tracks in `DESCRIPTIONS`. The first call downloads the records."""
    speakers = RECORDS.read("dialogym.benchmarks.tangrams.reading:read_speakers")
    seeds, fewer = (1, {"targets": 20, "quoted": 3}) if name == "tangrams-small" else (5, {})
    return {
        "seeds": seeds,
        "credit": RECORDS.credit,
        "licence": RECORDS.licence,
        "population": {"type": "speakers", "speakers": speakers, **fewer},
    }
