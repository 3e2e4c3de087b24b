"""The source database: for each past user, a policy and the samples that it was fitted on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dialogym import checks, files
from dialogym.agents.negotiation.fitted_q import ACTIONS, SAMPLE, FittedQ, join
from dialogym.arrays import Array
from dialogym.errors import InputError

FORMAT = ("source-database", 1)


class Source(NamedTuple):
    """A policy (the paper's "system") and its samples, which are ordered by dialogue."""

    system: FittedQ
    samples: Array

    def some_dialogues(self, count: int, rng: np.random.Generator) -> Array:
        """The samples of at most `count` dialogues, drawn without replacement."""
        ended = self.samples["ended"]
        dialogue_of = ended.cumsum() - ended
        chosen = rng.permutation(dialogue_of.max(initial=0) + 1) < count
        return self.samples.compress(chosen[dialogue_of])


class SourceDatabase(list[Source]):
    """A list of `Source(system, samples)` that can be saved. Append adapted users to grow it."""

    def save(self, path: files.PathLike) -> None:
        """Write the database to `path`, as an `.npz` file without pickle."""
        arrays = {
            "weights": np.array([source.system.weights for source in self]),
            "samples": join(*(source.samples for source in self)),
            "counts": np.array([len(source.samples) for source in self], np.int64),
        }
        files.save_arrays(path, *FORMAT, arrays)

    @classmethod
    def load(cls, path: files.PathLike) -> "SourceDatabase":
        """Read the database that `save` wrote to `path`."""
        arrays, _ = files.load_arrays(path, *FORMAT, "weights", "samples", "counts")
        try:
            return cls(_sources(arrays["weights"], arrays["samples"], arrays["counts"]))
        except (TypeError, ValueError) as error:
            raise InputError(f"{path}: damaged ({error})") from error


def _sources(weights: Array, samples: Array, counts: Array) -> Iterable[Source]:
    if samples.dtype.names != SAMPLE.names or counts.sum() != len(samples) or (counts < 0).any():
        raise InputError("its samples do not match their counts")
    samples = samples.astype(SAMPLE)
    if not np.isin(samples["action"], range(ACTIONS)).all():
        raise InputError("a sample's action is not in the game")
    batches = np.split(samples, counts.cumsum())[:-1]
    return [Source(FittedQ(matrix), batch) for matrix, batch in zip(weights, batches, strict=True)]


def pool(
    sources: Sequence[Source], dialogues: int, rng: np.random.Generator, tolerance: float = 1e-6
) -> Source:
    """One policy for several sources, fitted on `dialogues` that are drawn equally from them.

    If there are more sources than dialogues, some sources contribute none.
    """
    if not sources:
        raise checks.validation_error("sources", "at least one source", sources)
    each, extra = divmod(checks.integer("dialogues", dialogues, 1), len(sources))
    shares = each + (rng.permutation(len(sources)) < extra)
    samples = join(
        *(source.some_dialogues(n, rng) for source, n in zip(sources, shares, strict=True))
    )
    return Source(FittedQ.fit(samples, tolerance=tolerance), samples)
