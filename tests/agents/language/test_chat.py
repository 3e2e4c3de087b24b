"""The method `chat`, against a scripted endpoint on loopback."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from dialogym import bench, check, estimate_calls, load_dialogues, make_track, with_voice
from dialogym.benchmarks.language.costs import COSTS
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
        assert [message["tool_calls"][0]["id"] for message in rest[::2]] == [
            message["tool_call_id"] for message in rest[1::2]
        ]
        assert request.get("parallel_tool_calls") is (False if "tools" in request else None)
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

FAULTS_IN_A_200 = [
    "",
    "{}",
    "[]",
    "Bad gateway",
    "<!DOCTYPE html><title>Please wait</title>",
    {"choices": []},
    {"choices": [{}]},
    {"choices": [{"message": {"content": "What si"}, "finish_reason": "error"}]},
    {"choices": [{"message": {"content": ""}, "error": {"code": 502, "message": "upstream"}}]},
    {"error": {"code": 429, "message": "slow down"}},
    {"error": "overloaded"},
]


def test_faults_are_retried_or_cost_one_turn(endpoint, exact):
    failures = [(429, {"error": {"message": "slow down"}}), (500, "oops"), (503, {}), None]
    failures += [(200, body) for body in FAULTS_IN_A_200]
    cut_off = {"message": {"content": "What size?"}, "finish_reason": "length"}
    unread = [{"choices": [{"message": message}]} for message in UNREAD]
    unread += [{"choices": [cut_off]}]
    faults = dict(zip(range(2, 1000, 2), [*failures, *unread], strict=False))

    def fault(number, request, answer, handler):
        without_usage = {"choices": answer["choices"]}
        return faults.get(number, without_usage if number == 1 else answer)

    endpoint.fault = fault
    found = row(endpoint.method(f"retries={len(failures)}"))  # One request may meet them all.
    assert found["score"] == pytest.approx(exact - 0.25 * len(unread) / DIALOGUES)
    assert costs(found) == endpoint.answered
    assert found["calls"] == CALLS + len(unread) == len(endpoint.requests) - len(failures)
    assert found["unread"] == pytest.approx(len(unread) / found["calls"])
    assert found["calls_without_usage"] == len(unread) + 1


@pytest.mark.parametrize("body", FAULTS_IN_A_200, ids=str)
def test_a_lasting_fault_is_neither_scored_nor_stored(endpoint, tmp_path, body):
    endpoint.fault = lambda *_: body
    found = row(endpoint.method("retries=1", "concurrency=1"), out=tmp_path)
    assert "no answer in 2 tries" in found["error"]
    assert len(endpoint.requests) == 2
    assert not list(tmp_path.rglob("answers/**/*.json"))


def test_a_wrong_key_inside_a_200_fails_at_once(endpoint):
    endpoint.fault = lambda *_: {"error": {"code": 401, "message": "Who are you?"}}
    assert "answered 401: Who are you?" in row(endpoint.method("concurrency=1"))["error"]
    assert len(endpoint.requests) == 1


def test_a_trickling_response_times_out_and_is_asked_for_again(endpoint, exact):
    def trickle(number, request, answer, handler):
        if number == 1:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
            while True:  # until the client hangs up
                handler.wfile.write(b" ")
                time.sleep(0.05)
        return answer

    endpoint.fault = trickle
    assert row(endpoint.method("timeout=1"))["score"] == pytest.approx(exact)


@pytest.mark.parametrize(
    "message", ["Failed to parse input at pos 12: <tool", "error parsing tool call: raw='{'"]
)
def test_output_that_the_server_twice_cannot_parse_costs_a_turn(endpoint, exact, message):
    unparsed = 500, {"error": {"message": message}}
    endpoint.fault = lambda number, request, answer, _: unparsed if number in (1, 2, 5) else answer
    found = row(endpoint.method("concurrency=1"))
    assert found["score"] == pytest.approx(exact - 0.25 / DIALOGUES)


def test_an_endpoint_that_refuses_parallel_tool_calls_is_asked_without(endpoint, exact):
    refusal = 400, {"error": {"message": "Unsupported parameter: 'parallel_tool_calls'"}}
    endpoint.fault = lambda _, request, answer, __: (
        refusal if "parallel_tool_calls" in request else answer
    )
    assert row(endpoint.method("concurrency=1"))["score"] == pytest.approx(exact)
    assert len(endpoint.requests) == CALLS + 1


def test_credentials_go_only_to_the_default_address(endpoint, other_endpoint, key, monkeypatch):
    secrets = {"OPENAI_ORG_ID": "org-secret", "OPENAI_PROJECT_ID": "project-secret"}
    secrets["OPENAI_CUSTOM_HEADERS"] = "X-Team: team-secret\nauthorization: Basic login-secret"
    for name, value in (secrets | {"OPENAI_ADMIN_KEY": "admin-secret", "MINE": "my-key"}).items():
        monkeypatch.setenv(name, value)

    def sent(server, method):
        server.headers.clear()
        assert row(method, targets=1)["calls"]
        return "".join(map(str, server.headers))

    at_default = sent(endpoint, "chat,model=m")
    assert all(secret in at_default for secret in (key, "org-secret", "team-secret"))
    elsewhere = sent(other_endpoint, other_endpoint.method())
    assert key not in elsewhere
    assert "secret" not in elsewhere
    named = sent(other_endpoint, other_endpoint.method("key_variable=MINE"))
    assert ("Bearer my-key" in named, "secret" in named, key in named) == (True, False, False)


def test_settings_reach_the_endpoint_as_they_were_meant(endpoint):
    settings = 'chat_template_kwargs={"enable_thinking":False},extra_body={"top_k":20,"min_p":0}'
    row(f"chat,model=3.10,{settings}", targets=1)
    body = {k: v for k, v in endpoint.requests[0].items() if "tool" not in k and k != "messages"}
    thinking = {"chat_template_kwargs": {"enable_thinking": False}}
    assert body == {"model": "3.10", "top_k": 20, "min_p": 0, **thinking}


@pytest.mark.parametrize("cut", ["at the limit", "by whole messages"])
def test_a_truncated_prompt_is_neither_scored_nor_kept(endpoint, exact, tmp_path, cut):
    def truncate(number, request, answer, handler):
        if answer["usage"]["prompt_tokens"] > window:
            answer["usage"]["prompt_tokens"] = window - (number if cut != "at the limit" else 0)
            answer["choices"][0]["message"] = {"content": "Hm?"}
        return answer

    row(endpoint.method(), targets=1)
    window = len(json.dumps(endpoint.requests[5]["messages"]).split())
    healthy, endpoint.fault = endpoint.fault, truncate
    assert "cut a longer prompt" in row(endpoint.method(), out=tmp_path)["error"]
    endpoint.fault = healthy
    assert row(endpoint.method(), out=tmp_path)["score"] == pytest.approx(exact)


def test_counts_that_differ_between_a_gateways_providers_are_no_truncation(endpoint, exact):
    def vary(number, request, answer, handler):
        answer["usage"]["prompt_tokens"] += 60 * (number % 3)
        return answer

    endpoint.fault = vary
    assert row(endpoint.method("concurrency=1"))["score"] == pytest.approx(exact)


def test_an_almost_wholly_unread_run_stops_early(endpoint):
    endpoint.fault = lambda *_: {"choices": [{"message": {"content": "Lovely weather."}}]}
    assert "could not be read" in row(endpoint.method())["error"]
    assert len(endpoint.requests) < 120 < 20 * DIALOGUES
    assert row(endpoint.method("max_unread=1"), targets=2)["unread"] == 1


@pytest.mark.parametrize("note", [{"content": ""}, {"content": "They like"}])
def test_a_lost_note_is_counted_and_a_run_without_any_fails(endpoint, note):
    lost = {"choices": [{"message": note, "finish_reason": "length"}]}

    def lose(notes):
        def fault(number, request, answer, handler):
            return lost if "tools" not in request and next(notes) else answer

        endpoint.fault = fault
        return row(endpoint.method("memory=summary", "concurrency=1"), targets=1)

    found = lose(iter([False, True, True, False]))
    assert (found["notes_lost"], found["calls"]) == (2, 5 + 3 * 2 + 4)  # The old note still serves.
    assert "note" in lose(iter([True] * 4))["error"]


@pytest.mark.parametrize("identifier", ["", None])
def test_a_tool_call_without_an_id_is_answered_under_one(endpoint, exact, identifier):
    def strict(number, request, answer, handler):
        if any(m["role"] == "tool" and not m["tool_call_id"] for m in request["messages"]):
            return 400, {"error": {"message": "tool_call_id is empty"}}
        answer["choices"][0]["message"]["tool_calls"][0]["id"] = identifier
        return answer

    endpoint.fault = strict
    assert row(endpoint.method())["score"] == pytest.approx(exact)


def test_a_slot_with_a_space_gives_a_schema_that_every_provider_takes(endpoint):
    def offer(number, request, answer, handler):
        (schema,) = [t["function"] for t in request["tools"] if t["function"]["name"] == "offer"]
        slots = schema["parameters"]["properties"]
        assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in slots)
        order = json.dumps({name: slot["enum"][0] for name, slot in slots.items()})
        return {"choices": [{"message": called(("offer", order))}]}

    endpoint.fault = offer
    menu = {"hot drink": ["tea", "cocoa"], "cup size": ["small", "large"]}
    track = make_track(CONTENT | {"menu": menu, "budgets": BUDGETS | {"learning": 1}})
    assert row(endpoint.method("retries=0"), track, targets=1)["unread"] == 0


def confused(number, request, answer, handler):
    """Another model: its first reply in each dialogue is unread."""
    if len(request["messages"]) == 2:
        answer["choices"][0]["message"] = {"content": "Hm?"}
    return answer


def test_another_default_address_is_asked_again(endpoint, other_endpoint, monkeypatch, tmp_path):
    first = row("chat,model=m", out=tmp_path)
    other_endpoint.fault = confused
    monkeypatch.setenv("OPENAI_BASE_URL", other_endpoint.url)
    second = row("chat,model=m", out=tmp_path, reuse=True)
    assert second["score"] == pytest.approx(first["score"] - 0.25)
    assert second["endpoint"] == f"{other_endpoint.url}, stand-in"


@pytest.mark.parametrize("lists_models", [True, False])
def test_each_model_behind_an_address_has_its_own_answers(endpoint, tmp_path, lists_models):
    endpoint.lists_models, healthy = lists_models, endpoint.fault
    first = row(endpoint.method(), out=tmp_path)
    endpoint.model, endpoint.fault = "another", confused
    assert row(endpoint.method(), out=tmp_path)["score"] == pytest.approx(first["score"] - 0.25)
    endpoint.model, endpoint.fault, endpoint.requests = "stand-in", healthy, []
    assert row(endpoint.method(), out=tmp_path)["score"] == first["score"]
    assert len(endpoint.requests) == (0 if lists_models else 1)  # One call asks for its name.


def test_a_run_fails_if_the_model_changes_under_it(endpoint):
    def swap(number, request, answer, handler):
        endpoint.model = "another" if number > 3 else endpoint.model
        return answer

    endpoint.fault = swap
    assert "changed from 'stand-in' to 'another'" in row(endpoint.method())["error"]


def test_more_targets_pay_only_for_the_new_ones(endpoint, exact, tmp_path):
    row(endpoint.method(), targets=2, out=tmp_path)
    found = row(endpoint.method(), out=tmp_path)
    assert found["score"] == pytest.approx(exact)
    assert found["calls"] == len(endpoint.requests) == CALLS
    assert not list(tmp_path.rglob("answers/**/*.lock"))


def test_targets_never_share_an_answer_and_a_damaged_one_is_asked_for_again(endpoint, tmp_path):
    first = row(endpoint.method(), out=tmp_path)
    paths = sorted(tmp_path.rglob("answers/**/*.json"))
    assert len(paths) == len(endpoint.requests) == CALLS
    paths[0].write_text("{")
    assert row(endpoint.method(), out=tmp_path)["score"] == first["score"]
    assert len(endpoint.requests) == CALLS + 1


def test_a_voice_treats_faults_keys_and_answers_as_chat_does(
    endpoint, other_endpoint, key, tmp_path
):
    faults = dict(enumerate(FAULTS_IN_A_200))
    other_endpoint.fault = lambda number, request, answer, _: faults.get(number // 2, answer)
    (voiced,) = with_voice([SMALL], f"model=3.10,url={other_endpoint.url},retries=30")
    found = row(endpoint.method(), voiced, out=tmp_path)
    assert (found["voice_replaced"], other_endpoint.requests[0]["model"]) == (0, "3.10")
    assert key not in "".join(map(str, other_endpoint.headers))
    paid = len(other_endpoint.requests)
    assert row(endpoint.method(), voiced, out=tmp_path)["voice_calls"] == found["voice_calls"]
    assert len(other_endpoint.requests) == paid
    other_endpoint.model = "another"
    assert "another" in row(endpoint.method(), voiced, out=tmp_path)["endpoint"]
    assert len(other_endpoint.requests) == paid + found["voice_calls"]


def test_answers_about_recorded_people_are_kept_but_not_under_out(endpoint, tmp_path):
    """That shop has the addresses 7 Secret Lane and 9 Hidden Row."""
    shutil.unpack_archive(Path(__file__).parents[2] / "benchmarks/run/results-4.zip", tmp_path)
    shop, out = tmp_path / "shop.json", tmp_path / "out"
    row(endpoint.method(), shop, targets=2, out=out)
    assert re.search(
        "Secret Lane|Hidden Row", json.dumps([r["messages"][2:] for r in endpoint.requests])
    )
    assert row(endpoint.method(), shop, targets=3, out=out)["calls"] == len(endpoint.requests)
    stored = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert not re.search(b"Secret Lane|Hidden Row", stored)


def test_unused_answers_do_not_count_towards_max_calls(endpoint, exact, tmp_path):
    row(endpoint.method(), out=tmp_path)
    endpoint.model = "another"
    assert row(endpoint.method(f"max_calls={CALLS}"), out=tmp_path)["score"] == pytest.approx(exact)


def test_released_answers_are_used_except_for_faults(endpoint, exact, tmp_path):
    """The archive has one blank response, at the start of the last target's last dialogue."""
    shutil.unpack_archive(Path(__file__).with_name("released-answers.zip"), tmp_path)
    found = row("chat,model=m", out=tmp_path)
    assert (found["score"], found["calls"]) == (pytest.approx(exact), CALLS)
    assert len(endpoint.requests) == 2
    assert row("chat,model=m", out=tmp_path)["score"] == found["score"]
    assert len(endpoint.requests) == 2


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_lasting_error_fails_at_once_and_the_key_is_nowhere(endpoint, cli, key, status):
    endpoint.fault = lambda *_: (status, {"error": {"message": f"No good: {key}."}})
    Path("small.json").write_text(json.dumps({"format": "dialogym-track", "version": 1, **CONTENT}))
    method = endpoint.method("concurrency=2")
    run = cli("bench", "small.json", "--method", method, "--jobs", 1, "--no-report")
    assert run.status == 1
    assert f"the endpoint answered {status}: No good: [key]." in run.err
    assert len(endpoint.requests) <= 2
    assert {headers["Authorization"] for headers in endpoint.headers} == {f"Bearer {key}"}
    assert ("key_variable=NAME" in run.err) == (status == 401)
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"No good" in stored
    assert key not in run.out + run.err + stored.decode(errors="replace")


def test_transcripts_hold_the_models_words_and_never_the_key(endpoint, key, tmp_path):
    echo = {"choices": [{"message": {"content": f"I was sent {key}"}}]}
    endpoint.fault = lambda number, request, answer, _: echo if number == 1 else answer
    row(endpoint.method("tools=false", "concurrency=1"), out=tmp_path, record=True)
    dialogues = load_dialogues(tmp_path).to_dict("records")
    played = [dialogue for dialogue in dialogues if dialogue["method"].startswith("chat")]
    assert len(played) == DIALOGUES
    assert played[0]["transcript"][1].startswith(
        "Barista: I was sent [key] [not understood: ask for"
    )
    assert (
        played[0]["transcript"][3]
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
        ("memory=diary", "one of none, conversation, transcripts"),
        ("memory=summary,remembered=3", "recalls none"),
        ("concurrency=0", "concurrency must be a whole number"),
        ("stream=true", "dialogym sets it"),
        ('extra_body={"stream":true}', "dialogym sets it"),
        ("extra_body=3", "must be a JSON object"),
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
    assert sum(found["calls"] for found in run.rows) <= 6000


@pytest.mark.slow
def test_it_keeps_the_protocols_rules(endpoint):
    assert {rule.verdict for rule in check(endpoint.method(), ["coffee-cold"], dialogues=2)} == {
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
    (found,) = [r for r in map(json.loads, out.splitlines()) if "calls" in r]
    assert (found["score"], found["calls"]) == (pytest.approx(exact), CALLS)
    assert CALLS < len(endpoint.requests) <= CALLS + 2


@pytest.mark.slow
def test_two_identical_commands_at_once_pay_once(endpoint, exact, tmp_path):
    track = {"format": "dialogym-track", "version": 1, **CONTENT}
    (tmp_path / "small.json").write_text(json.dumps(track))
    command = [sys.executable, "-m", "dialogym.cli", "bench", "small.json", "--jobs", "1", "--json"]
    command += ["--no-report", "--method", endpoint.method()]
    endpoint.latency = 0.5  # The commands then overlap for several seconds.
    for process in [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) for _ in "ab"]:
        (found,) = [
            r for r in map(json.loads, process.communicate()[0].splitlines()) if "calls" in r
        ]
        assert (found["score"], found["calls"]) == (pytest.approx(exact), CALLS)
    assert len(endpoint.requests) == CALLS


@pytest.mark.slow
def test_it_runs_on_dask_with_a_memory_from_a_file(endpoint, exact, tmp_path):
    from distributed import LocalCluster

    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        method = endpoint.method(f"memory={DIARY}:Diary")
        found = row(method, scheduler=cluster.scheduler_address, out=tmp_path)
    assert found["score"] == pytest.approx(exact)
    assert costs(found) == endpoint.answered
    assert len(list(tmp_path.rglob("answers/*/*/*.json"))) == found["calls"]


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
