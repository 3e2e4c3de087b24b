"""The time and memory that an import takes, from Python's start to the saved track."""

import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dialogym.benchmarks.shop.importing import import_orders
from dialogym.benchmarks.shop.invented import MENU, write_orders

FILES = ("tidy.csv", "untidy.csv", "workbook.xlsx")


def measure_imports(orders: int = 1_000_000) -> Iterator[dict[str, Any]]:
    for name in FILES:
        with TemporaryDirectory() as folder:
            path = Path(folder, name)
            _apart(write_orders, path, orders, name == "untidy.csv")
            start = time.perf_counter()
            figures = _apart(_import, path)
            seconds = round(time.perf_counter() - start, 1)
            size = round(path.stat().st_size / 1e6, 1)
        yield {"file": name, "file_mb": size, **figures, "seconds": seconds, "synthetic": True}


def _apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """In a new process, since a process's peak memory never falls again."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _import(path: Path) -> dict[str, Any]:
    shop, summary = import_orders(path, customer="Customer", slots=list(MENU), time="Time")
    shop.save(path.with_suffix(".json"))
    run = 1 if sys.platform == "darwin" else 1024
    return {
        "rows": summary.rows,
        "customers": summary.customers,
        "peak_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * run / 1e6),
        "cpu_seconds": round(time.process_time(), 1),
    }
