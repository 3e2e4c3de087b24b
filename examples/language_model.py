"""A small local language model takes coffee orders. It needs the extra `transformers`.

    python examples/language_model.py [MODEL]
    dialogym bench coffee-cold --method examples/language_model.py:SmallModel --targets 1 --seeds 1

MODEL is a chat model's name on the Hugging Face Hub, or its folder. The default shows how to
plug one in, but is too small to finish an order.
"""

import sys
from functools import cached_property

from dialogym import bench, language_method, make_track
from dialogym.errors import needs_extra

# Given only the rules, a model this small just apologises, so the prompt has an example dialogue.
EXAMPLE = [
    ("Hello, a coffee please.", "What would you like to drink?"),
    ("Make it mocha.", "What temperature would you like?"),
    ("Hot, please.", "What size would you like?"),
    ("I'd like tall.", "What address shall we bring it to?"),
    ("Let's go with 7 Birch Lane.", "That's everything. Please pay."),
]
DECODING = {"do_sample": False, "max_new_tokens": 24, "return_dict_in_generate": True}


class LocalModel:
    def __init__(self, name="HuggingFaceTB/SmolLM2-135M-Instruct"):
        self.name, self.seen, self.cache = name, [], None

    @cached_property
    def parts(self):
        with needs_extra("transformers", "this example"):
            from transformers import AutoModelForCausalLM, AutoTokenizer
        model = AutoModelForCausalLM.from_pretrained(self.name, dtype="float32")
        return AutoTokenizer.from_pretrained(self.name), model

    def __call__(self, messages):
        tokenizer, model = self.parts
        example = [
            {"role": role, "content": words}
            for turn in EXAMPLE
            for role, words in zip(("user", "assistant"), turn, strict=True)
        ]
        prompt = tokenizer.apply_chat_template(
            [messages[0], *example, *messages[1:]], add_generation_prompt=True, return_tensors="pt"
        )
        tokens = prompt["input_ids"][0].tolist()
        # Within a dialogue the prompt only grows, so the cached prefix can be reused.
        extends_cache = tokens[: len(self.seen)] == self.seen
        cache = self.cache if extends_cache else None
        output = model.generate(**prompt, cache=cache, **DECODING)
        self.seen, self.cache = output.sequences[0].tolist(), output.cache
        return tokenizer.decode(self.seen[len(tokens) :], skip_special_tokens=True)


SmallModel = language_method(LocalModel(), remembered=2)


def main(chat, dialogues=2):
    """Serve one customer, show every turn, and compare the score with the references'."""
    screen = sys.stdout  # `bench` sends a method's prints to standard error.

    def printing_chat(messages):
        reply = chat(messages)
        print(f"Customer: {messages[-1]['content']}\nBarista: {reply}", file=screen, flush=True)
        return reply

    budgets = {"targets": 1, "learning": dialogues}
    track = make_track({"name": "one-customer", "game": "coffee", "budgets": budgets})
    for row in bench([track], [language_method(printing_chat, "model")], seeds=1).rows():
        print(f"{row['method']}: {row.get('error') or format(row['score'], '.2f')}")


if __name__ == "__main__":
    main(LocalModel(*sys.argv[1:2]))
