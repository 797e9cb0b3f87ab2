"""Starting a group of training processes that cannot be reached from another machine.

`torchrun` and `accelerate launch` rendezvous through a TCPStore, which binds every interface whatever address
it is given. Here the processes rendezvous through a file, and accelerate adopts the group that they form.
"""

import os
import runpy
import sys
import tempfile
from pathlib import Path

import torch
from torch.distributed import get_default_backend_for_device, init_process_group
from torch.multiprocessing.spawn import ProcessException, spawn

from inscope.errors import InscopeError
from inscope.model.encoder import usable_cores

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
# By default gloo binds the host name's address, and NCCL prefers any interface to loopback.
LOOPBACK_ONLY = {"GLOO_SOCKET_IFNAME": LOOPBACK, "NCCL_SOCKET_IFNAME": LOOPBACK, "NCCL_IB_DISABLE": "1"}


def launch(processes: int, argv: list[str], is_module: bool) -> None:
    """Run the script or module `argv[0]` in each process. If one fails, the others are stopped."""
    os.environ.update(LOOPBACK_ONLY, WORLD_SIZE=str(processes), LOCAL_WORLD_SIZE=str(processes))
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, usable_cores() // processes)))
    with tempfile.TemporaryDirectory(prefix="inscope-rendezvous-") as folder:
        try:
            spawn(_run, (processes, Path(folder, "store"), argv, is_module), nprocs=processes)
        except ProcessException as error:
            raise InscopeError(f"Training stopped: {str(error).strip()}") from None


def _run(rank: int, processes: int, store: Path, argv: list[str], is_module: bool) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank))
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    backend = get_default_backend_for_device(device)  # the default follows torch's build, even with no GPU
    init_process_group(backend, init_method=f"file://{store}", rank=rank, world_size=processes)
    sys.argv = argv
    if is_module:
        runpy.run_module(argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, str(Path(argv[0]).resolve().parent))  # as Python does for a script
        runpy.run_path(argv[0], run_name="__main__")
