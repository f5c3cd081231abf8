"""The snippets in the README and in docs/ run, page by page, in a scratch folder.

A block whose first line is `# path/to/file.ext` is written to that file. Any other Python block is
executed. In a console block each `$ ` line is run, and the lines after it must appear in its output, in
order; `...` stands for anything. It must exit 0, unless it ends in a comment such as `# exit 1`.
A block that is opened as `console helm` needs Helm or kustomize, and runs only in `make conformance`.
A page that names `examples/` gets a copy of that folder, and `cd` lasts.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(`{3,})([\w ]*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
FILE_HEADING = re.compile(r"# ([\w./-]+\.\w+)\n")
EXIT_CODE = re.compile(r" +# exit (\d+)$")
LINK = re.compile(r"\]\(([^)#:]*)(?:#([^)]+))?\)")


def output_of(command, run):
    command = EXIT_CODE.sub("", command)
    if command.startswith("rbacgen ") and not re.search(r"[|<>&;$]", command):
        result = run(*shlex.split(command, comments=True)[1:])
        return [result.stdout + result.stderr, result.stderr + result.stdout], result.exit_code
    result = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return [result.stdout], result.returncode


def shows(output, expected):
    parts = [part.strip() for line in expected.splitlines() for part in line.split("...")]
    position = 0
    for part in filter(None, parts):
        position = output.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return True


def run_snippets(page, project, run, monkeypatch, consoles=("console",)):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("KUBECONFIG", str(project.path / "no-cluster"))
    if "examples/" in "".join(text for *_, text in BLOCK.findall(page.read_text(encoding="utf-8"))):
        shutil.copytree(ROOT / "examples", project.path / "examples")
    names = {"__name__": "snippet"}
    for _, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language in ("python", "yaml", "toml", "json") and (heading := FILE_HEADING.match(text)):
            project.write({heading[1]: (text[heading.end() :] if language == "json" else text).encode()})
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language in consoles:
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, expected = step.replace("\\\n", " ").partition("\n")
                if re.fullmatch(r"cd \S+", command):
                    monkeypatch.chdir(command.removeprefix("cd "))
                    continue
                outputs, exit_code = output_of(command, run)
                assert any(shows(output, expected) for output in outputs), f"$ {command}\n{outputs[0]}"
                stated = EXIT_CODE.search(command)
                assert exit_code == (int(stated[1]) if stated else 0), f"$ {command}\n{outputs[0]}"
