"""The ``riskval`` command. Results go to standard output; notes, progress and errors to standard error."""

import gc
import logging
import os
import sys
import textwrap
import warnings
from argparse import Namespace
from collections.abc import Sequence
from logging.handlers import BufferingHandler

from riskval.cli import sample_size
from riskval.cli.options import parse
from riskval.core.errors import InputError, on_command_line


def program() -> int:
    """``main``, as the whole of a process."""
    options = parse(None)  # Before pandas, so that --help and a mistyped option do not wait for it.
    # What the libraries define lasts to the end. Searching it for garbage would be a fifth of a small job's time.
    gc.disable()
    import pandas  # noqa: F401

    gc.freeze()
    gc.enable()
    status = _run(options)
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status: 0, or 2 for bad input."""
    return _run(parse(arguments))


def _run(options: Namespace) -> int:
    if options.command == "sample-size":
        run, written = sample_size.run, sample_size.written
    else:
        from riskval.cli import commands, output

        run, written = getattr(commands, options.command), output.written
    # What reading the files and fitting the model have to say joins the result's own notes.
    log, heard = logging.getLogger("riskval"), BufferingHandler(sys.maxsize)
    log.addHandler(heard)
    spelling = on_command_line.set(True)
    try:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always", UserWarning)
            result = run(options)
        notes = [*(record.getMessage() for record in heard.buffer), *(str(x.message) for x in warned)]
        _show(*written(result, options, list(dict.fromkeys(notes))))
    except InputError as error:
        print(f"riskval {options.command}: error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # As after `| head`. Python would flush, and fail again, on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    finally:
        log.removeHandler(heard)
        on_command_line.reset(spelling)
    return 0


def _show(text: str, notes: list[str]) -> None:
    for note in notes:
        lines = f"Note: {note}"
        print(lines if "\n" in note else textwrap.fill(lines, 100, subsequent_indent="  "), file=sys.stderr)
    # A label must not stop the run on a console that cannot show it.
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
