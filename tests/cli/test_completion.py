import shutil
import subprocess
import sysconfig

import pytest

SESSION = """
source ~/.bashrc
complete -p inscope
read -ra registered <<< "$(complete -p inscope)"
for line in "inscope pre" "inscope predict model --enc"; do
    read -ra COMP_WORDS <<< "$line"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    "${registered[-2]}" inscope
    echo "${COMPREPLY[@]}"
done
"""


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not on PATH")
def test_bash_completes_commands_and_options(environment, tmp_path):
    path = f"{sysconfig.get_path('scripts')}:{environment['PATH']}"
    run = subprocess.run(
        ["bash", "-ec", f"inscope --install-completion >&2\n{SESSION}"],
        env=environment | {"HOME": str(tmp_path), "PATH": path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    registration, *completions = run.stdout.splitlines()
    assert completions == ["predict", "--encoding"]
    assert "-o default" in registration  # so that anything else completes as a file's name
