"""Runs sacnn from a checkout: `python launch.py --config=configs/digits.py`."""

import sys

if __name__ == "__main__":
    # Installing requirements.txt does not check this, and an older Python cannot parse sacnn.
    if sys.version_info < (3, 14):  # noqa: UP036
        sys.exit(f"Error: sacnn needs Python 3.14, and this is {sys.version.split()[0]}.")

    from sacnn.cli import main

    main()
