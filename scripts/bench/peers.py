"""The peers that come from PyPI, each in a virtual environment of its own under `.tools/`."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from scripts.binaries import TOOLS

CDK8S = "cdk8s-plus-32==2.5.105"
CHECKOV = "checkov==3.4.5"


def installed(requirement: str) -> Path:
    """The `bin` folder of an environment that has the package."""
    environment = TOOLS / requirement.replace("==", "-")
    finished = environment / ".finished"
    if not finished.exists():
        print(f"Installing {requirement} into {environment}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", requirement], check=True)
        finished.touch()
    return environment / "bin"
