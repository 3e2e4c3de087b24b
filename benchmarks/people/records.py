"""The public records of the suite `people`: who made them, and where they are downloaded from."""

from typing import Any, NamedTuple

from dialogym.benchmarks.people.dataset import Dataset


class Record(NamedTuple):
    description: str
    dataset: Dataset


_GITHUB = "https://raw.githubusercontent.com"

RECORDS = {
    "people-canteen": Record(
        "Real lunches: 11 days at a university canteen in Munich",
        Dataset(
            folder="canteen",
            credit="Beyer, Chaskel, Euler, Gassen, Großkopf and Sellhorn, "
            "Journal of Accounting Research 62(1), 2024",
            licence="MIT-style",
            url=f"{_GITHUB}/trr266/carbonfood/e72f486aa35a20f1322ad1dd8c8f6a18f50743c4"
            "/data/experiment",
            checksums={
                "dish_choices.rds": (
                    "2a0a4293761aea863c90a234b1edfb204862c129334645c637788039ea49d673"
                ),
                "dish_plan.csv": (
                    "ec639e5106d95785561b9fb1c214ff5f2caad5433af0fcc55da67e50c2d22c98"
                ),
                "tment_data.rds": (
                    "7b9ea417ba10b198ea2e7d184d7b9b90871395624ebc1efc48379ee444c7a7e6"
                ),
            },
        ),
    ),
    "people-charging": Record(
        "Real charging sessions: three years of electric cars in California",
        Dataset(
            folder="charging",
            credit="Caltech's ACN-Data, as prepared in Marc Cañigueral's R package evprof",
            licence="GPL-3 for the package; ACN-Data may have terms of its own",
            url=f"{_GITHUB}/resourcefully-dev/evprof/c8ed1e5fe8b540029b29db323ce782e5c1e9fe5a/data",
            checksums={
                "california_ev_sessions.rda": (
                    "7ec1c0f29d580d5b95fc5d4dfbb1e4bcd6e6c559fecd5f2cc13e5a88c1e93b41"
                ),
            },
        ),
    ),
    "people-margarine": Record(
        "Real purchases: households' margarine, by brand and pack",
        Dataset(
            folder="margarine",
            credit="Allenby and Rossi, in Peter Rossi's R package bayesm",
            licence="GPL (>= 2)",
            url=f"{_GITHUB}/cran/bayesm/aa87c96e5c4c1ad25e4a14deb7a0c8ebed97eb0e/data",
            checksums={
                "margarine.rda": (
                    "2df9b70bff9800e90d061d7089444d7a30218a69910f0615cda1db27a72f69b6"
                ),
            },
        ),
    ),
    "people-travel": Record(
        "Real trips: a week of people's travel in Austria",
        Dataset(
            folder="travel",
            credit="the MAED survey, in the R package nmm by Jokubauskaite, Hoessinger and Leisch",
            licence="GPL (>= 2)",
            url=f"{_GITHUB}/cran/nmm/154ad5c5cdffb916fb015aaa10469bfa13a1f17b/data",
            checksums={
                "MAEDtravel.rda": (
                    "574453854a7d2ba15ad88c335cab037da1da7f9bd1a5232f347483bc0c120e68"
                ),
            },
        ),
    ),
}


# Chosen on the tuning split. PETAL and its other baselines kept their defaults there.
_POOLED = {"rate": 0.003, "discount": 0.9, "curiosity": 0.6, "exploration": 0, "target_rate": 0.003}
_METHODS = {"all": _POOLED, "prior-all": _POOLED | {"pull": 0.01}}


def people_track(name: str) -> dict[str, Any]:
    """The content of the track of this name."""
    dataset = RECORDS[name].dataset
    tables = dataset.read(f"dialogym.benchmarks.people.recipes:{dataset.folder}")
    return {"credit": dataset.credit, "licence": dataset.licence, "methods": _METHODS, **tables}
