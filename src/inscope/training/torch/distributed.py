"""Distributed training: each process runs a shard of the batch, and all compute the loss on the whole.

A contrastive loss therefore sees every pair of texts, and the gradients equal those of a single process.
"""

import atexit
import math
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import recursively_apply
from torch import Tensor, nn

from inscope.training.torch.heads import Outputs


def make_accelerator() -> Accelerator:
    accelerator = Accelerator(
        cpu=not torch.accelerator.is_available(),  # otherwise CPU processes would each train alone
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
