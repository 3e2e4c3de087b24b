"""The method `chat`, against a scripted endpoint on loopback."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from dialogym import bench, check, load_dialogues, make_track
from dialogym.benchmarks.language.costs import COSTS, estimate_calls
from dialogym.errors import InputError

DIARY = Path(__file__).parents[3] / "examples" / "own_memory.py"
BUDGETS = {"sources": 2, "source_dialogues": 2, "targets": 3, "learning": 4}
CONTENT = {"name": "small", "game": "coffee", "seeds": 1, "budgets": BUDGETS}
SMALL = make_track(CONTENT)
DIALOGUES, CALLS = 12, 3 * (5 + 3 * 2)


def row(method, track=SMALL, **options):
    name = method.split(",")[0]
    (found,) = [
        r for r in bench([track], [method], **options).rows() if r["method"].startswith(name)
    ]
    return found


def costs(found):
    return {name: found[name] for name in COSTS}


@pytest.fixture(scope="module")
def exact():
    return row("last-order")["score"]


@pytest.mark.parametrize(
    ("setting", "notes"),
    [
        ("tools=true", 0),
        ("tools=false", 0),
        ("memory=summary", DIALOGUES),
        (f"memory={DIARY}:Diary", DIALOGUES),
    ],
)
def test_a_scripted_barista_gets_its_exact_score_and_cost(endpoint, exact, setting, notes):
    found = row(endpoint.method(setting, "temperature=0.3"))
    assert found["score"] == pytest.approx(exact)
    assert costs(found) == endpoint.answered
    assert (found["calls"], found["unread"]) == (CALLS + notes, 0)
    assert {request["temperature"] for request in endpoint.requests} == {0.3}


def test_without_a_memory_it_asks_for_everything(endpoint):
    assert row(endpoint.method("memory=none"))["score"] == pytest.approx(1.15)


def test_each_tool_call_is_answered_by_the_users_words(endpoint):
    row(endpoint.method("memory=summary", "tool_choice=required"))
    for request in endpoint.requests:
        system, opening, *rest = request["messages"]
        assert (system["role"], opening["role"]) == ("system", "user")
        assert [one["tool_calls"][0]["id"] for one in rest[::2]] == [
            one["tool_call_id"] for one in rest[1::2]
        ]
        assert ("tool_choice" in request) == ("tools" in request)


def called(*calls):
    return {"tool_calls": [{"id": "c", "function": {"name": n, "arguments": a}} for n, a in calls]}


UNREAD = [
    {"content": ""},
    {"content": None},
    {"content": "What size?", "refusal": "I cannot help."},
    {"content": "\ud83d"},
    called(("ask", '{"slot": "drink"}'), ("ask", '{"slot": "size"}')),
    called(("ask", '{"slot": "dri')),
    called(("ask", "[1]")),
    called(("brew", "{}")),
    {"tool_calls": [None]},
]


def test_faults_are_retried_or_cost_one_turn(endpoint, exact):
    failures = [(429, {"error": {"message": "slow down"}}), (500, "oops"), (503, {}), None]
    cut_off = {"message": {"content": "What size?"}, "finish_reason": "length"}
    unread = [{"choices": [{"message": one}]} for one in UNREAD]
    unread += [{"choices": [cut_off]}, {"choices": []}, "not JSON", "[]"]
    faults = dict(zip(range(2, 1000, 2), [*failures, *unread], strict=False))

    def fault(number, request, answer, handler):
        without_usage = {"choices": answer["choices"]}
        return faults.get(number, without_usage if number == 1 else answer)

    endpoint.fault = fault
    found = row(endpoint.method())
    assert found["score"] == pytest.approx(exact - 0.25 * len(unread) / DIALOGUES)
    assert costs(found) == endpoint.answered
    assert found["calls"] == CALLS + len(unread) == len(endpoint.requests) - len(failures)
    assert found["unread"] == pytest.approx(len(unread) / found["calls"])
    assert found["calls_without_usage"] == len(unread) + 1


def test_a_request_that_hangs_is_made_again(endpoint, exact):
    endpoint.fault = lambda number, request, answer, _: time.sleep(3) if number == 1 else answer
    assert row(endpoint.method("timeout=1"))["score"] == pytest.approx(exact)


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_lasting_error_fails_at_once_and_the_key_is_nowhere(endpoint, cli, key, status):
    endpoint.fault = lambda *_: (status, {"error": {"message": f"No good: {key}."}})
    Path("small.json").write_text(json.dumps({"format": "dialogym-track", "version": 1, **CONTENT}))
    method = endpoint.method("concurrency=2")
    run = cli("bench", "small.json", "--method", method, "--jobs", 1, "--no-report")
    assert run.status == 1
    assert f"the endpoint answered {status}: No good: [key]." in run.err
    assert len(endpoint.requests) <= 2
    assert endpoint.keys == {f"Bearer {key}"}
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"No good" in stored
    assert key not in run.out + run.err + stored.decode(errors="replace")


def test_transcripts_hold_the_models_words_and_never_the_key(endpoint, key, tmp_path):
    echo = {"choices": [{"message": {"content": f"I was sent {key}"}}]}
    endpoint.fault = lambda number, request, answer, _: echo if number == 1 else answer
    row(endpoint.method("tools=false", "concurrency=1"), out=tmp_path, record=True)
    own = [
        one
        for one in load_dialogues(tmp_path).to_dict("records")
        if one["method"].startswith("chat")
    ]
    assert len(own) == DIALOGUES
    assert own[0]["transcript"][1].startswith("Barista: I was sent [key] [not understood: ask for")
    assert (
        own[0]["transcript"][3]
        == "Barista: And which drink? [read as: What would you like to drink?]"
    )
    assert not any(key.encode() in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("api_key=sk-secret", "the key is read from the environment"),
        ("url=http://me:sk-secret@127.0.0.1:1/v1", "no password or query"),
        ("key_variable=sk-secret", "name of a variable"),
        ("model=", "name the model"),
        ("memroy=summary", "did you mean memory"),
        ("memory=diary", "one of none, transcripts, summary, retrieval"),
        ("memory=summary,remembered=3", "recalls none"),
        ("concurrency=0", "concurrency must be a whole number"),
        ("stream=true", "dialogym sets it"),
    ],
)
def test_wrong_settings_are_named_before_any_call(endpoint, setting, message):
    given = "" if setting.startswith("model") else "model=m,"
    with pytest.raises(InputError, match=message) as error:
        row(f"chat,{given}{setting}")
    assert "sk-secret" not in str(error.value)
    assert not endpoint.requests


def test_max_calls_holds_for_all_runs_and_a_higher_one_goes_on(endpoint, tmp_path):
    for limit in (20, 20, CALLS + 5):
        found = row(endpoint.method(f"max_calls={limit}"), seeds=2, out=tmp_path)
        assert "max_calls is spent" in found["error"]
        assert len(endpoint.requests) == limit
    found = row(endpoint.method(f"max_calls={2 * CALLS}", "concurrency=2"), seeds=2, out=tmp_path)
    assert found["calls"] == len(endpoint.requests) == 2 * CALLS
    assert costs(found) == endpoint.answered


def test_requests_fill_the_concurrency_and_never_pass_it(endpoint):
    def wait_for_company(number, request, answer, handler):
        deadline = time.monotonic() + 10
        while endpoint.peak < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return answer

    endpoint.fault, endpoint.latency = wait_for_company, 0.01
    row(endpoint.method("concurrency=2"))
    assert endpoint.peak == 2


def test_an_estimate_makes_no_request_and_counts_a_forgetful_models_calls(endpoint):
    (guess,) = estimate_calls([SMALL], [endpoint.method("memory=summary")], seeds=2)
    assert not endpoint.requests
    assert guess["calls"] == 2 * DIALOGUES * 6
    assert guess["prompt_tokens"] > 100 * guess["calls"] > guess["completion_tokens"]


@pytest.mark.slow
def test_the_suite_needs_at_most_6000_calls(endpoint, cli):
    run = cli(
        "bench", "language", "--method", endpoint.method("memory=summary"), "--estimate", "--json"
    )
    assert len(run.rows) == 4
    assert sum(one["calls"] for one in run.rows) <= 6000


@pytest.mark.slow
def test_it_keeps_the_protocols_rules(endpoint):
    assert {one.verdict for one in check(endpoint.method(), ["coffee-cold"], dialogues=2)} == {
        "kept"
    }


@pytest.mark.slow
@pytest.mark.parametrize("moment", [14, CALLS])
def test_after_sigkill_only_the_calls_in_flight_are_repeated(endpoint, exact, tmp_path, moment):
    track = {"format": "dialogym-track", "version": 1, **CONTENT}
    (tmp_path / "small.json").write_text(json.dumps(track))
    command = [sys.executable, "-m", "dialogym.cli", "bench", "small.json", "--jobs", "1", "--json"]
    command += ["--no-report", "--method", endpoint.method("concurrency=2")]

    def kill(number, request, answer, handler):
        if number == moment:
            os.kill(first.pid, signal.SIGKILL)
        return answer

    endpoint.fault = kill
    first = subprocess.Popen(command, cwd=tmp_path)
    assert first.wait() == -signal.SIGKILL
    out = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout
    (found,) = [one for one in map(json.loads, out.splitlines()) if "calls" in one]
    assert (found["score"], found["calls"]) == (pytest.approx(exact), CALLS)
    assert CALLS < len(endpoint.requests) <= CALLS + 2


@pytest.mark.slow
def test_it_runs_on_dask_with_a_memory_from_a_file(endpoint, exact, tmp_path):
    from distributed import LocalCluster

    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        method = endpoint.method(f"memory={DIARY}:Diary")
        found = row(method, scheduler=cluster.scheduler_address, out=tmp_path)
    assert found["score"] == pytest.approx(exact)
    assert costs(found) == endpoint.answered
    assert len(list(tmp_path.rglob("answers/*/*.json"))) == found["calls"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "typed", "shown"),
    [
        ("coffee", "latte\nhot\ntall\n12 Alder Street\n\n", "Paid. Score 1.15"),
        ("negotiation", "accept\n1\naccept\n", "Score"),
    ],
)
def test_a_person_can_play_with_it(endpoint, cli, monkeypatch, game, typed, shown):
    def propose(number, request, answer, handler):
        return {"choices": [{"message": called(("propose", '{"time": "Thursday 9:00"}'))}]}

    if game == "negotiation":
        endpoint.fault = propose
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    run = cli("play", game, "--method", endpoint.method(), "--dialogues", 1, "--seed", 0)
    assert (run.status, shown in run.out) == (0, True), run.out + run.err
    assert game == "coffee" or "Thursday 9:00" in run.out.partition("They:")[2]
