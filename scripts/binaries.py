"""Find or install the real programs that the conformance tests run.

`python -m scripts.binaries` installs pinned conda-forge builds into `.tools/`. To use your own instead,
set `RBACGEN_BINARIES` to a folder that holds `RELEASE/NAME` or `NAME`.
"""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from rbacgen.errors import RbacgenError
from rbacgen.model.release import Release

TOOLS = Path(__file__).resolve().parent.parent / ".tools"
NEWEST = "1.34"
KUBERNETES_BUILDS = {
    "1.29": "1.29.4",
    "1.30": "1.30.3",
    "1.31": "1.31.4",
    "1.32": "1.32.3",
    "1.33": "1.33.4",
    "1.34": "1.34.3",
}
# Installed only on demand, to learn what Kubernetes used to serve. conda-forge lacks the other releases.
OLDER_BUILDS = {
    "1.17": "1.17.5",
    "1.18": "1.18.8",
    "1.20": "1.20.3",
    "1.21": "1.21.2",
    "1.22": "1.22.4",
    "1.23": "1.23.6",
    "1.24": "1.24.3",
    "1.25": "1.25.3",
}
COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet")
_CLIENT = "kubectl"
_SAME_FOR_EVERY_RELEASE = {
    "etcd": "etcd=3.4.16",
    "helm": "kubernetes-helm=3.19.0",
    "helm4": "kubernetes-helm=4.2.0",
    "kustomize": "kustomize=5.8.1",
    "actionlint": "actionlint=1.7.12",
    "flux": "flux=2.8.8",
    "tofu": "opentofu=1.11.5",
    "terraform-provider-kubernetes": "terraform-provider-kubernetes=3.1.0",
}
_PROGRAMS = {"helm4": "helm"}
# Installed only on demand, for the benchmark.
_PEERS = {
    "jq": "jq=1.8.2",
    "node": "nodejs=22.22.3",
}
_OWN_BINARIES = "set RBACGEN_BINARIES to a folder that holds RELEASE/NAME or NAME"


def binary(name: str, release: str | Release = NEWEST) -> Path:
    """The path of a program, installed on first use unless `RBACGEN_BINARIES` supplies it."""
    minor = str(Release.parse(release))
    folder = os.environ.get("RBACGEN_BINARIES")
    if folder and (supplied := _supplied(Path(folder).expanduser().resolve(), name, minor)):
        return supplied
    return _install(_package(name, minor)) / "bin" / _PROGRAMS.get(name, name)


def available_releases() -> frozenset[str]:
    """The releases whose API server is pinned, or is in `RBACGEN_BINARIES`."""
    given = os.environ.get("RBACGEN_BINARIES")
    folder = Path(given).expanduser() if given else None
    servers = [*folder.glob("kube-apiserver"), *folder.glob("*/kube-apiserver")] if folder else []
    return frozenset([*KUBERNETES_BUILDS, *map(_release_of, servers)])


def available_components(release: str | Release) -> tuple[str, ...]:
    """Whoever supplies a release's API server need not supply the other programs."""
    minor, folder = str(Release.parse(release)), Path(os.environ.get("RBACGEN_BINARIES", "")).expanduser()
    if minor in KUBERNETES_BUILDS | OLDER_BUILDS:
        return COMPONENTS
    return tuple(name for name in COMPONENTS if _supplied(folder.resolve(), name, minor))


def _supplied(folder: Path, name: str, release: str) -> Path | None:
    if not folder.is_dir():
        raise RbacgenError(f"RBACGEN_BINARIES names {folder}, which is not a folder", "Correct or unset it.")
    path = next((path for path in (folder / release / name, folder / name) if path.is_file()), None)
    if path is None:
        return None
    if not os.access(path, os.X_OK):
        raise RbacgenError(f"{path} is not executable", "Run chmod +x on it.")
    if name in COMPONENTS and (actual := _release_of(path)) != release:
        raise RbacgenError(
            f"{path} is Kubernetes {actual}, not {release}",
            f"Put a {name} of {release} in {folder / release}.",
        )
    return path


@functools.cache
def _release_of(server: Path) -> str:
    try:
        said = subprocess.run([server, "--version"], capture_output=True, text=True, check=True, timeout=60)
        return str(Release.parse(said.stdout.strip().removeprefix("Kubernetes ")))
    except (OSError, subprocess.SubprocessError, RbacgenError) as error:
        raise RbacgenError(
            f"{server} does not tell its release: {error}", "Supply a Kubernetes build for this machine."
        ) from error


def _package(name: str, release: str) -> str:
    if package := (_SAME_FOR_EVERY_RELEASE | _PEERS).get(name):
        return package
    if name != _CLIENT and name not in COMPONENTS:
        known = ", ".join([*COMPONENTS, _CLIENT, *_SAME_FOR_EVERY_RELEASE])
        raise RbacgenError(f"no build of {name} is pinned", f"Choose from {known}.")
    build = (KUBERNETES_BUILDS | OLDER_BUILDS).get(release)
    if build is None:
        raise RbacgenError(f"no build of Kubernetes {release} is pinned", f"To use yours, {_OWN_BINARIES}.")
    return f"kubernetes-{'client' if name == _CLIENT else 'server'}={build}"


def _install(package: str) -> Path:
    prefix = TOOLS / package.replace("=", "-")
    finished = prefix / ".finished"
    if finished.exists():
        return prefix
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if installer is None:
        raise RbacgenError(
            f"cannot install {package}: there is no micromamba, mamba or conda on PATH",
            f"Install one of them, or {_OWN_BINARIES}.",
        )
    # Windows has none, and needs none to import the scripts.
    import fcntl

    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if finished.exists():
            return prefix
        # An interrupted install leaves a prefix that the installer would refuse.
        shutil.rmtree(prefix, ignore_errors=True)
        print(f"Installing {package} into {prefix}", file=sys.stderr)
        options = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge", f"--prefix={prefix}"]
        run = subprocess.run([installer, "create", *options, package], capture_output=True, text=True)
        if run.returncode:
            output = "\n".join((run.stdout + run.stderr).strip().splitlines()[-15:])
            raise RbacgenError(
                f"{installer} could not install {package}", f"{output}\nTry again, or {_OWN_BINARIES}."
            )
        finished.touch()
    return prefix


def main() -> int:
    try:
        for name in (*_SAME_FOR_EVERY_RELEASE, _CLIENT, "kube-controller-manager"):
            print(binary(name))
        for release in KUBERNETES_BUILDS:
            print(binary("kube-apiserver", release))
    except RbacgenError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
