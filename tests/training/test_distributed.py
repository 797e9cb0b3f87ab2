"""Two CPU processes, started once by `accelerate launch`, against one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import launched
import pytest
import torch

import inscope


@pytest.fixture(scope="module")
def launch(encoder, decoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("launch")
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    environment = {
        "CUDA_VISIBLE_DEVICES": "",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "PYTHONPATH": str(Path(inscope.__file__).parents[1]),
    }
    finished = subprocess.run(
        [*launcher, "--main_process_port=0", launched.__file__, encoder, decoder, folder],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    return finished, folder


@pytest.fixture(scope="module")
def processes(launch):
    return [torch.load(launch[1] / f"{rank}.pt") for rank in range(2)]


@pytest.mark.parametrize("recipe", launched.RECIPES)
def test_losses_and_gradients_are_those_of_one_process(recipe, processes, encoder, decoder):
    losses, gradients = launched.losses_and_gradients(recipe, encoder, decoder)
    assert len(losses) == len(gradients) == 2
    assert max(gradient.abs().max() for gradient in gradients[0]) > 1e-2
    for process in processes:
        torch.testing.assert_close(process[recipe], (losses, gradients), rtol=1e-3, atol=1e-5)


def test_every_process_resumes_to_the_weights_of_an_unbroken_run(processes):
    for steps, resumed, _ in (process["resuming"] for process in processes):
        assert steps == [3, 4]
        torch.testing.assert_close(resumed, processes[0]["resuming"][2], rtol=0, atol=0)


def test_processes_draw_different_dropout_masks(processes):
    """Two views of a text that differ only by dropout fall to different processes."""
    assert processes[0]["last seed"] != processes[1]["last seed"]


def test_only_the_main_process_saves_and_prints(launch):
    finished, folder = launch
    assert [path.name for path in folder.glob("model-*")] == ["model-0"]
    assert json.loads(finished.stdout)["intents"] == len(inscope.load(folder / "model-0").intents) == 3
    assert finished.stderr.count("No paraphrases were given") == 1
