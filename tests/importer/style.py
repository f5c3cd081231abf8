import subprocess
import sys


def complaints(folder):
    """What the real ruff, unconfigured but for import sorting, objects to in a folder."""
    commands = (["check", "--extend-select=I"], ["format", "--diff"])
    runs = [
        subprocess.run(
            [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", "."],
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
        )
        for command in commands
    ]
    return "".join(each.stdout + each.stderr for each in runs if each.returncode)
