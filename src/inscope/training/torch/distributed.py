"""Training in several processes: each runs a shard of the batch, and all compute the loss on the whole.

A contrastive loss therefore sees every pair of texts, and the gradients equal those of a single process.
"""

import atexit
import math
import os
import runpy
import sys
import tempfile
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import recursively_apply
from torch import Tensor, nn
from torch.distributed import get_default_backend_for_device, init_process_group
from torch.multiprocessing.spawn import ProcessException, spawn

from inscope.errors import InscopeError
from inscope.model.encoder import usable_cores
from inscope.training.torch.heads import Outputs

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
# By default gloo binds the host name's address, and NCCL prefers any interface to loopback.
LOOPBACK_ONLY = {"GLOO_SOCKET_IFNAME": LOOPBACK, "NCCL_SOCKET_IFNAME": LOOPBACK, "NCCL_IB_DISABLE": "1"}


def launch(processes: int, argv: list[str], is_module: bool) -> None:
    """Run the script or module `argv[0]` in each process. If one fails, the others are stopped.

    `torchrun` and `accelerate launch` rendezvous through a TCPStore, which binds every interface whatever address
    it is given. Here the processes rendezvous through a file, and accelerate adopts the group that they form.
    """
    os.environ.update(LOOPBACK_ONLY, WORLD_SIZE=str(processes), LOCAL_WORLD_SIZE=str(processes))
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, usable_cores() // processes)))
    with tempfile.TemporaryDirectory(prefix="inscope-rendezvous-") as folder:
        try:
            spawn(_run, (processes, Path(folder, "store"), argv, is_module), nprocs=processes)
        except ProcessException as error:
            raise InscopeError(f"Training stopped: {str(error).strip()}") from None


def _run(rank: int, processes: int, store: Path, argv: list[str], is_module: bool) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank))
    # The default follows torch's build, even with no GPU.
    backend = get_default_backend_for_device(_device_type())
    init_process_group(backend, init_method=f"file://{store}", rank=rank, world_size=processes)
    sys.argv = argv
    if is_module:
        runpy.run_module(argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, str(Path(argv[0]).resolve().parent))  # as Python does for a script
        runpy.run_path(argv[0], run_name="__main__")


def _device_type() -> str:
    """Apple's GPU has no backend for sharing gradients, so several processes train on its CPU."""
    device = torch.accelerator.current_accelerator(check_available=True)
    several = int(os.environ.get("WORLD_SIZE", 1)) > 1
    return "cpu" if device is None or (device.type == "mps" and several) else device.type


def make_accelerator() -> Accelerator:
    accelerator = Accelerator(
        cpu=_device_type() == "cpu",  # otherwise CPU processes would each train alone
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],  # such as BERT's pooler
    )
    if accelerator.num_processes > 1:
        atexit.register(accelerator.state.destroy_process_group)
    return accelerator


def shared_pass(accelerator: Accelerator, network: nn.Module, batch: Sequence[Any]) -> Outputs:
    """Run this process's shard of the batch, and gather all outputs. `network` must be already prepared."""
    processes = accelerator.num_processes
    if processes == 1:
        return network(batch)
    size = math.ceil(len(batch) / processes)
    start, end = accelerator.process_index * size, (accelerator.process_index + 1) * size

    def gathered(own: Tensor) -> Tensor:
        all_shards = accelerator.gather(own.detach())
        # Scale the gradient, not the values: DDP averages the shards' gradients, and they must be summed.
        scaled = own.detach() + processes * (own - own.detach())
        return torch.cat([all_shards[:start], scaled, all_shards[end:]])[: len(batch)]

    shard = network(list(islice(cycle(batch), start, end)))  # the last shard wraps, to equal the others
    outputs = recursively_apply(gathered, shard)
    if shard.adversarial is None:
        return outputs
    return outputs._replace(adversarial=lambda loss, step: gathered(shard.adversarial(loss, step)))
