from pathlib import Path

METHOD = """
class Mine:
    def __init__(self, task, seed, action=0):
        print("a stray line")
        self.action = action

    def new_agent(self, seed):
        return self

    def act(self, turn):
        return self.action

    def observe(self, step):
        self.action = 1
"""


def test_a_method_that_keeps_the_rules(cli):
    run = cli("check", "last-order", "--dialogues", 3)
    assert run.status == 0
    assert "kept    coffee-cold: learns nothing in test dialogues" in run.out


def test_a_broken_rule_is_shown_with_the_lines_that_differ(cli):
    Path("mine.py").write_text(METHOD)
    run = cli("check", "mine.py:Mine", "--track", "coffee-cold", "--dialogues", 3, "--json")
    assert run.status == 1
    (broken,) = [row for row in run.rows if row["verdict"] == "broken"]
    assert (broken["method"], broken["rule"]) == ("mine.py:Mine", "targets")
    assert "in place of 'Barista: What would you like to drink?'" in broken["detail"]


def test_an_action_outside_the_space_breaks_both_games(cli):
    Path("mine.py").write_text(METHOD)
    run = cli("check", "mine.py:Mine,action=999", "--json")
    assert run.status == 1
    assert [(row["rule"], row["verdict"]) for row in run.rows] == [("runs", "broken")] * 2
    assert "with target user 0, in dialogue 1" in run.rows[0]["detail"]


def test_an_unknown_method_is_the_users_mistake(cli):
    run = cli("check", "nobody")
    assert (run.status, run.out) == (2, "")
    assert "last-order" in run.err
