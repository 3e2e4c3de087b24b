"""Keeps what torch and SB3 do to the whole process from outliving a method."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.distributions import Distribution

from dialogym.agents.generators import global_generators_kept

# SB3 draws from the global generators, so two threads must not train at once.
_TRAINING = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks are fastest on one thread, and their sums are then the same on any number."""
    threads = torch.get_num_threads()
    if threads == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def borrowed_randomness() -> Iterator[None]:
    """Lend a learner the global generators of Python, NumPy and torch, and then restore them."""
    with _TRAINING, one_thread(), global_generators_kept():
        validating = Distribution._validate_args
        Distribution.set_default_validate_args(False)  # It takes a fifth of the time.
        try:
            yield
        finally:
            Distribution.set_default_validate_args(validating)
