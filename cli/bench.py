"""`dialogym bench`."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dialogym.cli import console
from dialogym.cli.console import Jobs, Json, Pdb, Seed, Timeout

if TYPE_CHECKING:
    from dialogym.benchmarks.run.leaderboard import Leaderboard
    from dialogym.benchmarks.run.results import Run

Against = Annotated[
    str | None,
    typer.Option(
        metavar="METHOD", help="Give paired differences from this run, stored or published method."
    ),
]
INTERRUPTED = 130
_LEFT_OUT = "its method is left out of the report"


def command(
    tracks: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TRACK]...", help="Names, suites or files.  [default: a selection]"
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="Names, package.module:Class or file.py:Class, each with any settings after "
            "commas: kmedoids,clusters=3.  [default: a selection]"
        ),
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, help="Replicates, up to 1000.", show_default="the track's own"),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    out: Annotated[Path, typer.Option(help="The folder that keeps results.")] = Path("results"),
    reuse: Annotated[
        bool,
        typer.Option(
            "--reuse", help="Take the runs of your own code from --out, and do not run them again."
        ),
    ] = False,
    targets: Annotated[
        int | None, typer.Option(min=1, help="Shrink each track to so many targets.")
    ] = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Give every dialogue a fresh agent.")
    ] = False,
    against: Against = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    timeout: Timeout = None,
    published: Annotated[
        bool, typer.Option("--published", help="Print the published rows too.")
    ] = False,
    record: Annotated[
        bool, typer.Option("--record", help="Keep every dialogue in --out, even recorded people's.")
    ] = False,
    pdb: Pdb = False,
    voice: Annotated[
        str | None,
        typer.Option(
            metavar="SETTINGS",
            help="Let a model reword the users' turns: model=NAME,url=URL,persona=TEXT.",
        ),
    ] = None,
    estimate: Annotated[
        bool,
        typer.Option(
            "--estimate", help="Print a language model's calls and tokens, and make no request."
        ),
    ] = False,
    report: Annotated[bool, typer.Option(help="Write the report into --out.")] = True,
    json: Json = False,
) -> None:
    """Run methods on tracks, print the leaderboard, and write the report."""
    from dialogym.benchmarks.published.merging import beside
    from dialogym.benchmarks.run.leaderboard import bench
    from dialogym.benchmarks.suites import SUITES
    from dialogym.benchmarks.tracks.loading import names_a_track
    from dialogym.cli.tables import print_results

    # `--method` takes several words, so it may have swallowed tracks that follow it.
    swallowed = [w for w in method or [] if "=" not in w and (names_a_track(w) or w in SUITES)]
    chosen: list[Any] = [*(tracks or []), *swallowed]
    methods = [word for word in method or [] if word not in swallowed]
    if voice is not None:
        from dialogym.benchmarks.language.voices import with_voice

        chosen = with_voice(chosen, voice)
    with console.stdout_diverted():
        if estimate:
            from dialogym.benchmarks.language.costs import estimate_calls
            from dialogym.cli.estimate import print_estimate

            size: dict[str, Any] = {"seeds": seeds, "targets": targets, "forget": forget}
            print_estimate(estimate_calls(chosen, methods, seed=seed, **size), json)
            return
        try:
            with console.progress("bench", live=not pdb) as progress:
                board = bench(
                    chosen,
                    methods,
                    seeds=seeds,
                    seed=seed,
                    jobs=jobs or (1 if pdb else None),
                    out=out,
                    reuse=reuse,
                    targets=targets,
                    forget=forget,
                    against=against,
                    scheduler=scheduler,
                    timeout=timeout,
                    record=record,
                    pdb=pdb,
                    command=shlex.join(["dialogym", *sys.argv[1:]]),
                    progress=progress,
                    running=progress.running,
                )
        except KeyboardInterrupt:
            console.err.print(f"Stopped. What was finished is in {out}; the same command resumes.")
            raise typer.Exit(INTERRUPTED) from None
        shown = beside(board.runs) if published else board.runs
        print_results(shown, board.against, json, beside([*board.runs, *board.stored]))
        _print_notes(board, out, record)
        if report:
            report_folder(out, board.against, board.runs)
    if any(run.error for run in board.runs):
        raise typer.Exit(1)


def report_folder(folder: Path, against: str | None = None, printed: Sequence["Run"] = ()) -> None:
    """Report the rows that were `printed`, as they were, beside the folder's other rows."""
    from dialogym.benchmarks.report.writing import write_report
    from dialogym.benchmarks.run.store import Store

    stored = Store(folder).latest(lambda error: console.err.print(f"{error}; {_LEFT_OUT}"))
    rows = {(run.config.track_key, run.config.method_label) for run in printed}
    others = [run for run in stored if (run.config.track_key, run.config.method_label) not in rows]
    if not (runs := [run.shareable() for run in [*others, *printed]]):
        console.err.print(f"{folder} has no results, so no report was written.")
        return
    with console.progress("plots", logged=False) as progress:
        page = write_report(runs, folder, against, progress)
    console.err.print(f"Report: {page}")


def _print_notes(board: "Leaderboard", folder: Path, record: bool) -> None:
    from dialogym.benchmarks.published.merging import reproduced
    from dialogym.benchmarks.run.store import Store

    runs, store, notes = board.runs, Store(folder), []
    for config in (run.config for run in runs):
        name = config.track["name"]
        if config.tuning:
            notes.append(f"{name}: --seed {config.seed} is the tuning split, without the targets.")
        if config.recorded and store.method_folder(config, 0).exists():
            notes.append(f"Methods' files on recorded people: {store.private_folder}")
    failed = {run.config.method_label: run for run in reversed(runs) if run.traceback}
    notes += [f"The traceback of {name}: {store.traceback_path(r)}" for name, r in failed.items()]
    if record:
        notes.append(f"Dialogues: dialogym.load_dialogues({str(folder)!r}) reads them.")
    same, total = reproduced(runs)
    if total:
        notes.append(f"Reproduced {same} of {total} published rows.")
    taken = f"Took {board.reused} of {len(runs)} runs from {folder}."
    for note in dict.fromkeys([taken, *notes]):
        console.err.print(note)
