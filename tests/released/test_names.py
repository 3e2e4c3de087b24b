"""A user's method may have the name of a built-in one."""

import pytest


@pytest.mark.parametrize("name", ["chat", "counts", "bestseller"])
def test_a_class_keeps_a_name_that_a_built_in_method_took_later(name, tmp_path):
    from dialogym import bench, from_class, import_orders
    from dialogym.agents.random import Random
    from dialogym.benchmarks.shop.invented import write_orders

    write_orders(tmp_path / "orders.csv", 100)
    shop, _ = import_orders(
        tmp_path / "orders.csv", customer="Customer", slots=["Size"], time="Time"
    )
    runs = bench([shop.track], [from_class(Random, name)], seeds=1).runs
    (own,) = [run for run in runs if run.config.method == name]
    assert not own.config.role
    assert own.mean("length") > 3  # It is the random one, and not the built-in.
