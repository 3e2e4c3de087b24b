"""mem0 as a memory for the method `chat`. It needs the extra `llm`, and `pip install mem0ai`.

    export OPENAI_BASE_URL=http://127.0.0.1:8080/v1 OPENAI_API_KEY=none
    export MEM0_MODEL=NAME MEM0_EMBEDDER=NAME MEM0_DIMENSIONS=768
    dialogym bench language --method chat,model=NAME,memory=examples/mem0_memory.py:Mem0

mem0 calls its model and its embedder through a client of its own. dialogym does not store, count
or limit those calls, and `--estimate` makes them too.
"""

import os

os.environ.setdefault("MEM0_TELEMETRY", "False")  # mem0 reads this when it is imported.

from mem0 import Memory

USER = "user"


class Mem0:
    """mem0 extracts facts from each dialogue, and searches them with the next one's opening."""

    def __init__(self, ask, remembered=10):
        # Each target gets a store of its own, in RAM. mem0's default store is a file on disk, from
        # which a second run would remember the first.
        dimensions = int(os.environ.get("MEM0_DIMENSIONS", 1536))
        store = {"path": ":memory:", "embedding_model_dims": dimensions}
        config = {
            "llm": {"provider": "openai", "config": {"model": os.environ["MEM0_MODEL"]}},
            "embedder": {"provider": "openai", "config": {"model": os.environ["MEM0_EMBEDDER"]}},
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": ":memory:",
        }
        self.memory, self.remembered = Memory.from_config(config), remembered

    def recall(self, opening):
        found = self.memory.search(
            opening or "the user", filters={"user_id": USER}, top_k=self.remembered, threshold=0
        )
        facts = sorted(found["results"], key=lambda fact: fact["created_at"])
        heading = "What you know of this person, the oldest first:"
        return "\n\n".join([heading, *(fact["memory"] for fact in facts)]) if facts else ""

    def remember(self, dialogue):
        self.memory.add(f"Dialogue {dialogue.number}:\n{dialogue}", user_id=USER)
