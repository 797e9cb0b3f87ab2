"""Peak memory of `inscope discover` on a server's log of 100,000 different messages.

    python benchmarks/review/scale.py MODEL [--data-dir DIR]

The log holds the texts of CLINC150 and Banking77, each with up to three openings. Needs Linux.
"""

import argparse
import itertools
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import inscope
from inscope.research.bench import corpora

MESSAGES = 100_000

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("model")
parser.add_argument("--data-dir", type=Path)
arguments = parser.parse_args()

both = [corpora.clinc150(arguments.data_dir), corpora.banking77(arguments.data_dir)]
texts = sorted({text for data in both for part in (data.train, data.valid, data.test) for text in part.texts})
record = inscope.load(arguments.model).predict(texts[0]).to_dict()  # gives the lines their real size

with tempfile.TemporaryDirectory() as folder:
    log = Path(folder, "log.jsonl")
    with log.open("w") as file:
        for opening, text in itertools.islice(itertools.product(["", "hi ", "ok "], texts), MESSAGES):
            print(json.dumps(record | {"text": opening + text}), file=file)
    command = [sys.executable, "-m", "inscope", "discover", arguments.model, log, "--json"]
    found = json.loads(subprocess.check_output(command))

usage = resource.getrusage(resource.RUSAGE_CHILDREN)
sizes = [len(cluster["texts"]) for cluster in found.pop("clusters")]
found |= {"clusters": len(sizes), "clustered": sum(sizes), "largest": sizes[:5]}
print(
    json.dumps(
        found
        | {
            "peak_mb": round(usage.ru_maxrss * 1024 / 1e6),
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        }
    )
)
