import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
RENDER = "rbacgen render --format helm --chart-name backup-operator --use-release-namespace"


def files(folder):
    return {path.relative_to(folder): path.read_text("utf-8") for path in folder.rglob("*.*")}


def test_the_chart_is_what_the_policy_gives(tmp_path):
    subprocess.run([sys.executable, "-m", *RENDER.split(), "-o", tmp_path], cwd=ROOT, check=True)
    assert files(ROOT / "chart") == files(tmp_path), f"The chart is stale. Run: {RENDER} -o chart"
