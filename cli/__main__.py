"""`python -m dialogym.cli`, for where the command is not on PATH."""

from dialogym.cli.main import main

main()
