"""Where the bundle starts, as the command or as one of its workers."""

import sys

from viewfold.workers.server import FROZEN_FLAG, serve

if __name__ == "__main__":
    if sys.argv[1:] == [FROZEN_FLAG]:
        serve()
    from viewfold_app.cli.main import main

    main()
