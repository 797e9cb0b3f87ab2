"""Under a launcher, such as `accelerate launch`, several processes run one command."""

import os


def is_main_process() -> bool:
    """Whether this is the one that saves and prints."""
    return os.environ.get("RANK", "0") == "0"
