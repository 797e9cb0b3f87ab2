"""Ray Data gives the answers of `inscope predict`, on a local Ray that keeps to loopback."""

import ipaddress
import json
import select
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import words


@pytest.fixture
def private(environment, tmp_path):
    """An environment in which Ray has no reason to leave loopback, and fails the test if it tries by HTTP."""
    # Without this file Ray asks the clouds' metadata addresses where it runs, even with usage reporting off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as proxy, tempfile.TemporaryDirectory() as short_path:
        yield {
            name: value
            for name, value in environment.items()
            if not name.startswith("RAY_") and not name.lower().endswith("_proxy")
        } | {
            "HOME": str(tmp_path),
            "RAY_TMPDIR": short_path,  # for its sockets
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this is what binds it to loopback
            "RAY_USAGE_STATS_ENABLED": "0",
            "no_proxy": "127.0.0.1,localhost",
            **dict.fromkeys(["http_proxy", "https_proxy"], f"http://127.0.0.1:{proxy.getsockname()[1]}"),
        }
        assert select.select([proxy], [], [], 0)[0] == []


def test_ray_gives_the_same_answers_and_loads_once_a_worker(cli, bot_folder, private, tmp_path):
    # The first batches are all rejected, so no type can be inferred from them.
    texts = [None] * 8 + words.messages("weather") + ["parcel courier"] + words.messages("login", "today")
    source = tmp_path / "log.parquet"
    pq.write_table(pa.table({"id": range(len(texts)), "message": texts, "score": texts}), source)
    job = [sys.executable, Path(__file__).with_name("ray_job.py"), bot_folder, source, tmp_path]
    run = subprocess.run(job, env=private, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    assert "Ray has 2 cores for 3 workers" in run.stderr and "for 2 workers" not in run.stderr

    result = json.loads((tmp_path / "result.json").read_text())
    expected = cli(
        "predict", bot_folder, "--input", source, "--top", 2, "--only", "login", "--json"
    ).out.splitlines()
    assert sorted(result["rows"], key=lambda row: row["id"]) == list(map(json.loads, expected))
    assert {row["intent"] for row in result["rows"]} == {None, "login"}
    loaders = [path.name.split("-")[1] for path in tmp_path.glob("loaded-*")]
    assert len(loaders) == len(set(loaders)) in (1, 2)
    addresses = [ipaddress.ip_address(address.removeprefix("::ffff:")) for address in result["listening"]]
    assert addresses and all(address.is_loopback for address in addresses)
