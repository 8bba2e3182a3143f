"""Runs sacnn from a checkout: `python launch.py --config=configs/digits.py`."""

from sacnn.cli import main

if __name__ == "__main__":
    main()
