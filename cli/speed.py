"""`dialogym speed`."""


def command() -> None:
    """Measure the environments' speed beside their peers."""
