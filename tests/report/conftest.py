import json
import re
from types import SimpleNamespace

import pytest

from rbacgen.analyses.lint.linted import Linted
from rbacgen.outputs.report.contents import Answers, contents


def unpacked(report):
    """The tables as lists of records, as the page's script makes them."""
    tables = {}
    for name, table in report["tables"].items():
        columns = {
            field: [column["values"][pick] for pick in column.get("picks", range(table["length"]))]
            for field, column in table["columns"].items()
        }
        rows = zip(*columns.values(), strict=True)
        tables[name] = [SimpleNamespace(**dict(zip(columns, row, strict=True))) for row in rows]
    return SimpleNamespace(about=report["about"], **tables)


@pytest.fixture(scope="session")
def tables_of():
    """What a report on a view would hold, without lint."""
    return lambda view: unpacked(json.loads(json.dumps(contents(view, Answers(Linted([], []))))))


@pytest.fixture
def report(run, project):
    """Run the command, and give the page's data, with the page itself as `.html`."""

    def report(*args):
        result = run("report", *args, "-o", "report.html")
        assert (result.exit_code, result.stdout) == (0, ""), result.stderr
        html = (project.path / "report.html").read_bytes().decode()
        data = unpacked(json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1]))
        data.html = html
        return data

    return report
