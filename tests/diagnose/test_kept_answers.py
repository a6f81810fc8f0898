from dokima.core.rows import Row
from dokima.diagnose.answers import Answer
from dokima.diagnose.guards import Guard
from dokima.diagnose.kept_answers import with_kept_answers

OWN, EXTERNAL = [Row("1", "own", 1)], [Row("2", "outside", 0), Row("3", "far outside", 0)]


def test_only_a_shipped_model_is_spared_the_external_rows(tmp_path, monkeypatch):
    monkeypatch.setenv("DOKIMA_CACHE", str(tmp_path))
    asked = []

    def ask(rows):
        asked.extend(rows)
        return [Answer(len(row.text) / 100, False) for row in rows]

    for tier, calls in (("fast", 3), ("fast", 1), (None, 3)):
        asked.clear()
        guard = with_kept_answers(Guard("a", ask, tier=tier), EXTERNAL)
        assert guard.judge(OWN + EXTERNAL).scores.tolist() == [0.03, 0.07, 0.11]
        assert len(asked) == calls
