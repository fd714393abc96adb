"""Write the synthetic trials to a folder: `python -m riskval.simulate data_synthetic`."""

import argparse
from pathlib import Path

from riskval.simulate.datasets import SEED, generate, write


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m riskval.simulate", description="Write the two synthetic trials as gzipped CSV files."
    )
    parser.add_argument("folder", type=Path, help="where to write them")
    parser.add_argument("--seed", type=int, default=SEED, help="default: %(default)s, the book's data")
    options = parser.parse_args(arguments)
    tables = generate(options.seed)
    write(tables, options.folder)
    print(f"Wrote {len(tables)} synthetic tables to {options.folder}, from seed {options.seed}.")


if __name__ == "__main__":
    main()
