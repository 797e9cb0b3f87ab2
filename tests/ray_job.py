"""Score a Parquet file on a Ray of its own: ray_job.py MODEL INPUT FOLDER. test_ray.py sets its environment."""

import json
import os
import sys
import tempfile
from pathlib import Path

import psutil
import pyarrow.parquet
import ray

import inscope
import inscope.ray

model, source, folder = sys.argv[1:]


class Counted(inscope.ray._Predict):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        tempfile.mkstemp(prefix=f"loaded-{os.getpid()}-", dir=folder)


inscope.ray._Predict, inscope.ray.BLOCK_SIZE = Counted, 4
assert ray.util.get_node_ip_address() == "127.0.0.1"
ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=100_000_000)
try:
    messages, scored = ray.data.read_parquet(source, override_num_blocks=3), str(Path(folder, "scored"))
    inscope.ray.predict(inscope.load(model), messages, workers=3)  # warns, and is never run
    # With a worker on each core, there must still be room to read and write.
    inscope.ray.predict(inscope.load(model), messages, top=2, only=["login"], workers=2).write_parquet(scored)
    rows = pyarrow.parquet.read_table(scored).to_pylist()
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listening = {
        each.laddr.ip
        for each in psutil.net_connections()
        if each.status == psutil.CONN_LISTEN and each.pid in {process.pid for process in processes}
    }
    Path(folder, "result.json").write_text(json.dumps({"rows": rows, "listening": sorted(listening)}))
finally:
    ray.shutdown()
