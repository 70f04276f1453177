"""Read the oversight report through the API and from its CSV file."""

import csv
import io


def report_of(person, **period):
    return person.get("tenants/retail/oversight-report", **period).expect(200)


def figures(report, section, side="value"):
    """Those that are not 0 or missing."""
    found = report.sections[section].figures.items()
    return {key: each[side] for key, each in found if each[side]}


def rows(report, section, table, side="cells"):
    """By the first cell, the other cells that are not 0 or missing."""
    found = {}
    for row in report.sections[section].tables[table].rows:
        first, name = next(iter(row.cells.items()))
        cells = {key: each for key, each in row[side].items() if key != first}
        found[name] = {key: each for key, each in cells.items() if each not in (0, "0", "", None)}
    return found


def download(person, **period):
    answer = person.client.get("/oversight/", {"format": "csv", **period})
    return list(csv.reader(io.StringIO(answer.content.decode("utf-8-sig"))))
