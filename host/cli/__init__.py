"""How the command line shows results and failures. `grammar` reads it; the verbs do the work."""

import gc
import json
import os
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NoReturn

from vibzip.host import progress
from vibzip.host.cli import grammar
from vibzip.host.cli.result import Result
from vibzip.model.errors import VibzipError, VibzipWarning

_COMPILING = "Compiling the codec; this happens at its first use, and takes up to half a minute"
_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    try:
        arguments = grammar.parse(argv)
        result = _run(arguments)
        text = json.dumps(result.facts, default=str) if arguments.json else result.text
        print(text, flush=True)
        return result.exit_code
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would try the pipe again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except VibzipError as error:
        return _fail(str(error), error.exit_code)
    except OSError as error:
        return _fail(f"{error.filename or 'error'}: {error.strerror or error}", 1)
    except MemoryError:
        return _fail("out of memory; try fewer channels or a shorter recording", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED)
    return 0


def console() -> NoReturn:
    """The program itself, in which `kill` and `timeout` clean up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Imports make most of the objects and hardly any garbage, so to collect seldom saves time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    code = main()
    gc.freeze()  # or Python would search them all once more on its way out
    sys.exit(code)


def _run(arguments: Namespace) -> Result:
    # These bring numpy, so they come only now, and help and usage errors are instant.
    from vibzip.host.cli import board_verbs, file_verbs
    from vibzip.model.jit.native import on_compiling

    verbs = {verb.__name__: verb for verb in (*file_verbs.VERBS, *board_verbs.VERBS)}

    def compiling() -> None:
        progress.say(_COMPILING)
        if arguments.verb == "encode":
            from vibzip.host.cli import precompile

            helpers.enter_context(precompile.in_background())

    with (
        ExitStack() as helpers,
        warnings.catch_warnings(record=True, action="always", category=VibzipWarning) as caught,
        on_compiling(compiling),
    ):
        result = verbs[arguments.verb](arguments)
    for warning in caught:
        print(f"vibzip: warning: {warning.message}", file=sys.stderr)
    return result


def _fail(message: str, code: int) -> int:
    print(f"vibzip: {message}", file=sys.stderr)
    return code
