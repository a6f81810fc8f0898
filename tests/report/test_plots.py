from dokima.core.rows import Row
from dokima.report import plots


def test_pooled_sources_are_counted_in_each_class(monkeypatch):
    monkeypatch.setattr(plots, "_MOST_LINES", 2)
    sources = [("large", 1), ("large", 0), ("lone", 1), ("a", 0), ("b", 0), ("c", 0)]
    rows = [Row(str(at), "text", label, source=source) for at, (source, label) in enumerate(sources)]
    lines = plots.scores_by(rows, [0] * len(rows), lambda row: row.source)
    assert {(line.name, line.label) for line in lines} == {*sources[:3], ("3 others", 0)}
