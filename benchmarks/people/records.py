"""The public records: whose they are, and where they stand. The project holds none of them."""

from typing import NamedTuple


class Record(NamedTuple):
    """`checksums` has the SHA-256 of each file, and `url` is the folder that holds them."""

    folder: str
    description: str
    credit: str
    licence: str
    url: str
    checksums: dict[str, str]


_GITHUB = "https://raw.githubusercontent.com"

RECORDS = {
    "people-canteen": Record(
        folder="canteen",
        description="Real lunches: 11 days at a university canteen in Munich",
        credit="Beyer, Chaskel, Euler, Gassen, Großkopf and Sellhorn, "
        "Journal of Accounting Research 62(1), 2024",
        licence="MIT-style",
        url=f"{_GITHUB}/trr266/carbonfood/e72f486aa35a20f1322ad1dd8c8f6a18f50743c4/data/experiment",
        checksums={
            "dish_choices.rds": "2a0a4293761aea863c90a234b1edfb204862c129334645c637788039ea49d673",
            "dish_plan.csv": "ec639e5106d95785561b9fb1c214ff5f2caad5433af0fcc55da67e50c2d22c98",
            "tment_data.rds": "7b9ea417ba10b198ea2e7d184d7b9b90871395624ebc1efc48379ee444c7a7e6",
        },
    ),
    "people-charging": Record(
        folder="charging",
        description="Real charging sessions: three years of electric cars in California",
        credit="Caltech's ACN-Data, as prepared in Marc Cañigueral's R package evprof",
        licence="GPL-3 for the package; ACN-Data may have terms of its own",
        url=f"{_GITHUB}/resourcefully-dev/evprof/c8ed1e5fe8b540029b29db323ce782e5c1e9fe5a/data",
        checksums={
            "california_ev_sessions.rda": (
                "7ec1c0f29d580d5b95fc5d4dfbb1e4bcd6e6c559fecd5f2cc13e5a88c1e93b41"
            ),
        },
    ),
    "people-margarine": Record(
        folder="margarine",
        description="Real purchases: households' margarine, by brand and pack",
        credit="Allenby and Rossi, in Peter Rossi's R package bayesm",
        licence="GPL (>= 2)",
        url=f"{_GITHUB}/cran/bayesm/aa87c96e5c4c1ad25e4a14deb7a0c8ebed97eb0e/data",
        checksums={
            "margarine.rda": "2df9b70bff9800e90d061d7089444d7a30218a69910f0615cda1db27a72f69b6",
        },
    ),
    "people-travel": Record(
        folder="travel",
        description="Real trips: a week of people's travel in Austria",
        credit="the MAED survey, in the R package nmm by Jokubauskaite, Hoessinger and Leisch",
        licence="GPL (>= 2)",
        url=f"{_GITHUB}/cran/nmm/154ad5c5cdffb916fb015aaa10469bfa13a1f17b/data",
        checksums={
            "MAEDtravel.rda": "574453854a7d2ba15ad88c335cab037da1da7f9bd1a5232f347483bc0c120e68",
        },
    ),
}
