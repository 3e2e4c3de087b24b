"""Regenerate the stand-ins: `python -m dialogym.envs.negotiation.stand_ins [FOLDER]`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from dialogym.envs.negotiation.fitting import fit_user
from dialogym.envs.negotiation.log import write_log
from dialogym.envs.negotiation.stand_ins.players import PLAYERS, round_robin
from dialogym.envs.negotiation.users import STAND_IN_FOLDER


def regenerate(folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        log = Path(scratch, "synthetic.jsonl")
        write_log(log, round_robin(PLAYERS))
        for name in PLAYERS:
            fitted = fit_user(log, name)
            fitted.model.save(folder / f"{name}.json")
            shares = ", ".join(f"{move} {share:.0%}" for move, share in fitted.shares.items())
            errors = (
                f"{fitted.training_error:.1%} in training, {fitted.held_out_error:.1%} held out"
            )
            print(f"{name} (synthetic): {shares}; error {errors}")


if __name__ == "__main__":
    regenerate(Path(sys.argv[1]) if sys.argv[1:] else STAND_IN_FOLDER)
