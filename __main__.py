"""`python -m envpair` is the command `envpair`."""

import sys

from .scripts.main import main

if __name__ == "__main__":
    sys.exit(main())
