"""Write the files of the walk-through in docs/improving.md, from HINT3's Curekart bot.

    python benchmarks/review/curekart.py FOLDER [--data-dir DIR]

Its customers' messages are split into two halves that share no message: traffic, and a test set.
"""

import argparse
import random
from pathlib import Path

from inscope import Dataset
from inscope.data import text_key
from inscope.data.writers import write
from inscope.research.bench import scenarios

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("folder", type=Path)
parser.add_argument("--data-dir", type=Path)
arguments = parser.parse_args()

data = scenarios.load("hint3-curekart", arguments.data_dir)
trained_on = set(map(text_key, data.train.texts))
by_message = {text_key(row.text): row for row in data.test}
customers = [row for key, row in by_message.items() if key not in trained_on]
random.Random(0).shuffle(customers)
traffic, test = customers[::2], customers[1::2]

# `add` and `calibrate` each need labelled traffic, and cannot share a message.
files = {
    "train": data.train,
    "traffic": traffic,
    "labelled-1": traffic[::2],
    "labelled-2": traffic[1::2],
    "test": test,
}
arguments.folder.mkdir(parents=True, exist_ok=True)
for name, rows in files.items():
    write(Dataset(tuple(rows)), arguments.folder / f"{name}.csv")
    print(f"{name}.csv: {len(rows)} rows")
