"""The time and memory that an import takes, from Python's start to the saved track."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dialogym.benchmarks.shop.invented import MENU, write_orders
from dialogym.benchmarks.shop.shop import Shop
from dialogym.benchmarks.speed.processes import TimedCommand, measure

FILES = ("tidy.csv", "untidy.csv", "workbook.xlsx")


def measure_imports(orders: int = 1_000_000) -> Iterator[dict[str, Any]]:
    for name in FILES:
        with TemporaryDirectory() as folder:
            path, out = Path(folder, name), Path(folder, "shop.json")
            write_orders(path, orders, name == "untidy.csv")
            command = ["-m", "dialogym.cli", "import-orders", str(path), "--out", str(out)]
            command += ["--customer", "Customer", "--time", "Time", "--slot", *MENU]
            before = _childrens_seconds()
            [run] = measure([TimedCommand(name, command)])
            yield {
                "file": name,
                "file_mb": round(path.stat().st_size / 1e6, 1),
                "rows": orders,
                "customers": len(Shop.load(out).customers),
                "peak_mb": round(run["peak_megabytes"]),
                "cpu_seconds": round(_childrens_seconds() - before, 1),
                "seconds": round(run["seconds"], 1),
                "synthetic": True,
            }


def _childrens_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
