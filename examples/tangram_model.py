"""A local language model listens in the tangram game. It needs the extra `transformers`.

    dialogym bench tangrams-small --method examples/tangram_model.py:SmolLM2,memory=conversation

The model is never sampled: its answer is the likeliest of the twelve letters, so it never asks for
more. That takes one forward pass for each trial.
"""

import random
import re
from functools import cached_property
from itertools import takewhile
from operator import eq

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from dialogym import language_method

FIGURES = "ABCDEFGHIJKL"
_FEEDBACK = re.compile(r"(?:Yes|No), it was ([A-L])\..*?\[next dialogue\]\n", re.DOTALL)


def as_list(messages):
    """The chat as a list of descriptions and their figures, which ends where a letter is due.

    A small model continues such a list far better than a chat, in which it sees its own wrong
    picks and copies them.
    """
    examples = re.findall(r"^([A-L]): (.*)", messages[0]["content"], re.MULTILINE)
    random.Random(0).shuffle(examples)  # In any regular order, the model would continue the order.
    text = "Descriptions of twelve figures, called A to L.\n\n"
    text += "".join(f'"{words}" = {figure}\n' for figure, words in examples)
    text += "\nA new speaker:\n\n"
    for message in messages:
        if message["role"] == "user":
            words = message["content"]
            if feedback := _FEEDBACK.match(words):
                text, words = f"{text} {feedback[1]}\n", words[feedback.end() :]
            text += f'"{words}" ='
    return text


class LikeliestLetter:
    """A function from chat messages to a letter. It reads a prompt's prefix only once."""

    def __init__(self, name):
        self.name, self.cached_tokens, self.cache = name, [], DynamicCache()

    @cached_property
    def parts(self):
        # Many processors are several times slower in bfloat16.
        model = AutoModelForCausalLM.from_pretrained(
            self.name, dtype="float32", attn_implementation="eager"
        )
        return AutoTokenizer.from_pretrained(self.name), model

    def encode(self, messages):
        """The tokens of the prompt, and the token of each letter."""
        tokenizer, _ = self.parts
        letters = [tokenizer.encode(f" {figure}")[-1] for figure in FIGURES]
        return tokenizer.encode(as_list(messages)), letters

    @torch.inference_mode()
    def __call__(self, messages):
        tokens, letters = self.encode(messages)
        shared = sum(takewhile(bool, map(eq, self.cached_tokens, tokens[:-1])))
        if stale := len(self.cached_tokens) - shared:
            self.cache.crop(-stale)
        new = torch.tensor([tokens[shared:]])
        logits = self.parts[1](new, cache=self.cache, logits_to_keep=1).logits[0, -1]
        self.cached_tokens = tokens
        usage = {"prompt_tokens": len(tokens), "completion_tokens": 1}
        return {"content": FIGURES[logits[letters].argmax()], "usage": usage}


SmolLM2 = language_method(LikeliestLetter("HuggingFaceTB/SmolLM2-1.7B-Instruct"))
