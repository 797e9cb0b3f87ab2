"""The machine that a result was measured on."""

import platform
import re
from pathlib import Path

from inscope.errors import counted
from inscope.model.encoder import usable_cores
from inscope.training.recipe import Recipe

CPU_INFO = Path("/proc/cpuinfo")


def describe_hardware(recipe: Recipe) -> str:
    named = CPU_INFO.exists() and re.search(r"model name\s*: (.*)", CPU_INFO.read_text())
    processor = named[1] if named else platform.machine()
    description = f"{counted(usable_cores(), 'core')} of {processor}, {platform.system()}"
    if not recipe.objectives:
        return description
    from inscope.training.torch.loop import describe_device

    return f"{description}; trained on {describe_device()}"
