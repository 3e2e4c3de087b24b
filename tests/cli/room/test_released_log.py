"""released-log.jsonl is what `dialogym play negotiation` of the first release wrote."""

import json
import shutil
from pathlib import Path

import pytest

from dialogym.cli.room.tables import Room
from dialogym.envs.negotiation.fitting import fit_user
from dialogym.envs.negotiation.log import read_log, write_log
from dialogym.errors import InputError

RELEASED = Path(__file__).with_name("released-log.jsonl")


def test_it_opens_whole_and_gives_the_user_that_it_gave_then(tmp_path):
    write_log(copy := tmp_path / "copy.jsonl", [game for _, game in read_log(RELEASED)])
    for before, after in zip(
        *(log.read_text().splitlines() for log in (RELEASED, copy)), strict=True
    ):
        assert json.loads(before).items() <= json.loads(after).items()
    assert fit_user(RELEASED, "Zoë").model.moves.tolist() == [5, 1, 3, 0, 4, 4, 1, 0, 6, 3, 0, 2]


def test_the_room_adds_to_it_and_its_players_stay_apart(tmp_path):
    log = shutil.copy(RELEASED, tmp_path / "games.jsonl")
    table = Room(log).open_table("Zoë", with_agent=False)
    table.join("Bo")
    table.move(int(table.views[1]["my_turn"]), table.views[0]["step"], "end", None)
    newcomer = table.views[0]["participant"]
    with pytest.raises(InputError, match=rf"\n  none +4 games.*\n  {newcomer} +1 game with Bo"):
        fit_user(log, "Zoë")
    assert fit_user(log, "Zoë", participants="none").dialogues == 4
