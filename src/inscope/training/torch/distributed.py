"""Several processes, one batch. Each runs a share of it through the network, and all see the whole loss.

So a text meets every other in a contrastive loss, and the gradients are those of a single process.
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
        cpu=not torch.accelerator.is_available(),  # unless told, CPU processes would each train alone
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],  # such as BERT's pooler
    )
    if accelerator.num_processes > 1:
        atexit.register(accelerator.state.destroy_process_group)
    return accelerator


def shared_pass(accelerator: Accelerator, network: nn.Module, batch: Sequence[Any]) -> Outputs:
    """The outputs for a batch that every process holds. The network is the accelerator's."""
    processes = accelerator.num_processes
    if processes == 1:
        return network(batch)
    size = math.ceil(len(batch) / processes)
    start, end = accelerator.process_index * size, (accelerator.process_index + 1) * size

    def gathered(own: Tensor) -> Tensor:
        everyone = accelerator.gather(own.detach())
        # The same values with a steeper slope: the shares' gradients must be summed, and will be averaged.
        steeper = own.detach() + processes * (own - own.detach())
        return torch.cat([everyone[:start], steeper, everyone[end:]])[: len(batch)]

    share = network(list(islice(cycle(batch), start, end)))  # shares must be equal, so the last wraps round
    outputs = recursively_apply(gathered, share)
    if share.adversarial is None:
        return outputs
    return outputs._replace(adversarial=lambda loss, step: gathered(share.adversarial(loss, step)))
