"""How the command line shows results and failures. `grammar` reads it, and `verbs` do the work."""

import gc
import json
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from vibzip.host.cli import grammar
from vibzip.model.errors import VibzipError, VibzipWarning

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    try:
        arguments = grammar.parse(argv)
        from vibzip.host.cli import (
            file_verbs,  # only now, so that help and usage errors are instant
        )

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", VibzipWarning)
            result = file_verbs.run(arguments)
        for warning in caught:
            print(f"vibzip: warning: {warning.message}", file=sys.stderr)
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


def _fail(message: str, code: int) -> int:
    print(f"vibzip: {message}", file=sys.stderr)
    return code
