from pathlib import Path

METHOD = """
class M:
    def __init__(self, task, seed): pass
    def new_agent(self, seed): return self
    def act(self, turn): return {}
"""
TRACK = (
    'game = "negotiation"\nreferences = []\n[budgets]\nsources = 1\ntargets = 3\nlearning = {}\n'
)


def test_a_stored_result_is_confirmed_only_by_the_code_that_made_it(cli):
    Path("m.py").write_text(METHOD.format(4))
    Path("t.toml").write_text(TRACK.format(5))
    cli("bench", "t.toml", "--method", "m.py:M", "--seed", 7, "--jobs", 1, "--no-report")
    run = cli("verify", "results", "./m.py:M", "--track", "t.toml", "--replicate", 3, "--json")
    assert (run.status, [(row["replicate"], row["agrees"]) for row in run.rows]) == (0, [(3, True)])

    Path("m.py").write_text(METHOD.format(2))
    run = cli("verify", "results", "m.py:M", "--track", "t.toml")
    assert (run.status, run.out[:7]) == (1, "DIFFERS")

    assert "give their files" in cli("verify", "results", "m.py:M").err
    assert "must be one of m.py:M" in cli("verify", "results", "random").err
    Path("t.toml").write_text(TRACK.format(6))
    assert (
        "another track of that name" in cli("verify", "results", "m.py:M", "--track", "t.toml").err
    )
