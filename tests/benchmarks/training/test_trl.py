"""`trl_environment` and exported files, alone and with TRL's real trainers."""

import json
import re
from importlib.resources import files

import numpy as np
import pytest

from dialogym import InputError, Session, export_chats, make_track, trl_environment
from tests.benchmarks.training.text_games import TextColours, call, colour_track

BUDGETS = {"sources": 4, "targets": 2, "learning": 2}
MENU = {"hot drink": ["tea", "cocoa"], "from": ["here", "there"]}
ON_THE_CPU = {"use_cpu": True, "bf16": False, "report_to": "none", "logging_steps": 1}
TRACK = make_track({"name": "c", "game": "coffee", "menu": MENU, "budgets": BUDGETS})


def test_a_rollout_has_a_sessions_messages_and_reward():
    environment = trl_environment(TRACK)()
    row, session = environment.examples(1, first_seed=4)[0], Session(TRACK, 4, "conversation")
    assert [
        row["prompt"][0],
        {"role": "user", "content": environment.reset(**row)},
    ] == session.messages
    for _ in range(2):
        session.step(call("offer", hot_drink="tea", **{"from": "here"}))
        assert environment.offer(hot_drink="tea", from_="here") == session.messages[-1]["content"]
        session.step(call("pay"))
        assert environment.pay().startswith(session.messages[-1]["content"])
    assert environment.pay() == "[that was the last dialogue]"
    assert environment.get_reward() == session.reward


def test_stopping_early_does_not_pay():
    environment = trl_environment(TRACK)()
    environment.reset(seed=0)
    assert environment.get_reward() == pytest.approx(2 * 20 * -0.25)


def test_without_a_dataset_a_group_shares_its_user_and_is_given_the_rules():
    factory = trl_environment("language-calendar", dialogues=1)
    group = [factory(), factory()]
    first, second = ({environment.reset() for environment in group} for _ in range(2))
    assert len(first) == len(second) == 1
    assert first != second
    assert first.pop().startswith("You are agreeing on a time")


def test_a_game_without_tools_is_refused():
    with pytest.raises(InputError, match="has none: use a Session"):
        trl_environment(colour_track(TextColours))


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A tiny model that the SFT trainer has fitted to an exported file, and its tokenizer."""
    import datasets
    import tokenizers
    import transformers
    import trl

    folder = tmp_path_factory.mktemp("trl")
    export_chats(TRACK, "counts", folder / "chats.jsonl", users=64)
    data = datasets.load_dataset(
        "json", data_files=str(folder / "chats.jsonl"), split="train", cache_dir=str(folder)
    )
    lines = [json.loads(line) for line in (folder / "chats.jsonl").read_text().splitlines()]
    template = (files("trl") / "chat_templates" / "qwen2_5.jinja").read_text()
    bpe = tokenizers.Tokenizer(tokenizers.models.BPE())
    bpe.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    bpe.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=bpe, chat_template=template)

    def render(line):
        return tokenizer.apply_chat_template(line["messages"], line["tools"], tokenize=False)

    texts = list(map(render, lines))
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    # Each message becomes one token, so that a few steps teach the model to call tools.
    starts = ["<|im_start|>assistant\n", "<|im_start|>"]
    pieces = re.split("|".join(map(re.escape, [*starts, "<|im_end|>"])), "".join(texts))
    bpe.train_from_iterator(pieces, tokenizers.trainers.BpeTrainer(initial_alphabet=alphabet))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=bpe,
        chat_template=template,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        extra_special_tokens=starts,
    )
    transformers.set_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    config = transformers.Qwen2Config(
        vocab_size=len(tokenizer), num_attention_heads=2, num_key_value_heads=2, **sizes
    )
    arguments = {"max_steps": 100, "learning_rate": 5e-3, "per_device_train_batch_size": 4}
    trainer = trl.SFTTrainer(
        transformers.Qwen2ForCausalLM(config),
        trl.SFTConfig(str(folder), **arguments, **ON_THE_CPU),
        train_dataset=data,
        processing_class=tokenizer,
    )
    assert [tokenizer.decode(ids) for ids in trainer.train_dataset["input_ids"]] == texts
    trainer.train()
    return trainer.model, tokenizer, trainer.state.log_history


@pytest.mark.slow
def test_the_sft_trainer_accepts_an_exported_file(tuned):
    losses = [entry["loss"] for entry in tuned[2] if "loss" in entry]
    assert losses[-1] < losses[0] / 4


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:You are using 'environment_factory'")
def test_the_grpo_trainer_logs_the_games_rewards(tuned, tmp_path):
    import datasets
    import trl

    model, tokenizer, _ = tuned
    replayed, calls = [], []

    def replay(completions, seed, **columns):
        """Plays each completion's tool calls in a session of its own, and adds no reward."""
        sessions = [Session(TRACK, each, "conversation") for each in seed]
        for session, completion in zip(sessions, completions, strict=True):
            answered = completion[:-1]  # TRL does not run a call that is past its iteration limit.
            for made in (made for turn in answered for made in turn.get("tool_calls") or []):
                name, given = made["function"]["name"], made["function"]["arguments"]
                if name in ("ask", "suggest", "offer", "pay") and not session.done:
                    session.step(call(name, **given))
                    calls.append(session.reason)
            while not session.done:
                session.step("")
        replayed.append(np.mean([session.reward for session in sessions]))
        return [0.0] * len(sessions)

    factory = trl_environment(TRACK)
    arguments = {"max_steps": 3, "per_device_train_batch_size": 4, "num_generations": 4}
    arguments |= {"max_completion_length": 1024, "max_tool_calling_iterations": 8, "top_k": 5}
    trainer = trl.GRPOTrainer(
        model,
        replay,
        trl.GRPOConfig(str(tmp_path), **arguments, **ON_THE_CPU),
        train_dataset=datasets.Dataset.from_list(factory.examples(3)),
        processing_class=tokenizer,
        environment_factory=factory,
    )
    trainer.train()
    steps = [entry for entry in trainer.state.log_history if "reward" in entry]
    assert [entry["rewards/Dialogym/mean"] for entry in steps] == pytest.approx(replayed)
    assert [entry["reward"] for entry in steps] == pytest.approx(replayed)
    assert len(set(replayed)) == 3
    assert calls.count("") >= 12  # The model really played.
