"""Reply ranking on logged dialogues."""

from dialogym.benchmarks.ranking.choices import read_menu
from dialogym.benchmarks.ranking.corpora import Dialogue, read_corpus
from dialogym.benchmarks.ranking.experiment import Case, case, rank

__all__ = ["Case", "Dialogue", "case", "rank", "read_corpus", "read_menu"]
