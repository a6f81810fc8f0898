"""Where the one-file executable starts: the usual command, cut down to what it carries."""

import multiprocessing
import sys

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
    if " --model encoder " in f"{' '.join(sys.argv)} ".replace("--model=", "--model "):
        warn(
            'error: This file carries the fast tier only. In a clone of dokima, run: pip install ".[encoder]"'
        )
        sys.exit(2)
    main()
