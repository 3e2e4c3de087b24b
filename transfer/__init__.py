"""The orchestrator, and ways to carry knowledge from source users to a new one."""
