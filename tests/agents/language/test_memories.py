from dialogym import PastDialogue
from dialogym.agents.language.memories import RetrievalMemory, SummaryMemory


def dialogue(number, words):
    return PastDialogue(number, (("Customer", words),), 1.0)


def test_retrieval_recalls_the_most_alike_and_of_equals_the_latest():
    memory = RetrievalMemory(None, remembered=2)
    assert memory.recall("Hello.") == ""
    for number, words in enumerate(["For Ana, a latte.", *["A mocha."] * 3, "For Tom."], 1):
        memory.remember(dialogue(number, words))

    def numbers(opening):
        return [n for n in range(1, 6) if f"Dialogue {n}:" in memory.recall(opening)]

    assert numbers("It's for Ana.") == [1, 5]
    assert numbers("A mocha!") == [3, 4]
    assert numbers("") == [4, 5]


def test_a_summary_is_rewritten_from_the_last_and_survives_an_empty_answer():
    prompts, answers = [], iter(["Likes mocha.", ""])
    memory = SummaryMemory(lambda messages: prompts.append(messages) or next(answers))
    memory.remember(dialogue(1, "A mocha."))
    memory.remember(dialogue(2, "A latte."))
    assert "Likes mocha.\n\nDialogue 2:\nCustomer: A latte." in prompts[1][-1]["content"]
    assert memory.recall("Hello.").endswith("Likes mocha.")
