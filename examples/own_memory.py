"""A custom memory for the method `chat`. It needs the extra `llm`, and an endpoint.

    dialogym bench language --method \
        chat,model=NAME,url=http://127.0.0.1:8080/v1,memory=examples/own_memory.py:Diary
"""


class Diary:
    """The model writes one line on each dialogue, and is shown them all and the last dialogue."""

    def __init__(self, ask):  # One is built for each user. `ask` calls the model.
        self.ask, self.lines, self.last = ask, [], ""

    def recall(self, opening):
        if not self.lines:
            return ""
        diary = "\n".join(self.lines)
        return f"Your diary on this person:\n{diary}\n\nYour last dialogue:\n{self.last}"

    def remember(self, dialogue):
        line = self.ask(f"In one line, what did this person want, and for whom?\n\n{dialogue}")
        self.lines.append(f"{dialogue.number}. {' '.join(line.split())}")
        self.last = str(dialogue)
