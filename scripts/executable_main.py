"""Where the one-file executable starts: the usual command, cut down to what it carries."""

import multiprocessing
import sys
from itertools import pairwise

if __name__ == "__main__":
    multiprocessing.freeze_support()  # the server's workers start by running this file again

    from dokima.cli.main import app, main
    from dokima.cli.scan import scan
    from dokima.cli.serve import serve
    from dokima.cli.terminal import warn

    app.registered_commands = [each for each in app.registered_commands if each.callback in (scan, serve)]
    app.info.help = (
        "Judge whether texts hold a prompt injection, with the fast tier. "
        "The encoder tier and the corpus commands are in the Python package."
    )
    words = [part for word in sys.argv for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    given = {*words, *map(" ".join, pairwise(words))}
    for option, extra in (("--model encoder", "[encoder]"), ("--scheduler", "[dask]"), ("--table", "")):
        if option in given:
            warn(f'error: {option} is not in this file. In a clone of dokima, run: pip install ".{extra}"')
            sys.exit(2)
    main()
