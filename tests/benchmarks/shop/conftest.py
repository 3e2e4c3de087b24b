import pytest

from dialogym.benchmarks.shop import import_orders


@pytest.fixture
def read(tmp_path):
    """Import a file with this content, whose columns are Time, Customer, Drink and Milk."""

    def read(content, name="orders.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        columns = {"customer": "Customer", "slots": ["Drink", "Milk"], "time": "Time"}
        return import_orders(path, **{**columns, **options})

    return read
