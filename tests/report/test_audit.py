import os
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from clean_corpus import clean_rows, external_rows

from dokima.checks.run import run_checks
from dokima.checks.subject import Subject
from dokima.report.audit import audit_page

MARKUP = "\"></blockquote><script>document.title='ran'</script><img src=x>{{ 7*7 }}\u202e"
SECRET = "ghp_" + "a1B2" * 9
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.words.append(data)


def page_of(rows, external=(), **options):
    subject = Subject(rows, external, **options)
    return audit_page(subject, run_checks(subject), MARKUP)


@pytest.fixture(scope="module")
def page():
    rows = clean_rows()
    for at in (0, 4):
        rows[at] = replace(
            rows[at], id=f"{MARKUP}{at}", text=f"{MARKUP} {SECRET}", source=MARKUP, family=MARKUP
        )
    return page_of(rows, external_rows())


def test_the_verdict_comes_first_and_then_findings_with_rows_and_remedies(page):
    places = [
        page.index(part) for part in ("<h1>Fail</h1>", 'id="exact_duplicates"', "To do.", "<blockquote")
    ]
    assert places == sorted(places)
    assert all(title in page for title in ("Scores on", "ROC", "Length of prompts", "Families", "Sources"))


def test_corpus_text_stays_text_and_secrets_stay_out(page):
    assert not {"script", "img", "link"} & set(Page(page).tags)
    assert f"{MARKUP[:-1]}\\u202e [secret]" in Page(page).words
    assert SECRET not in page and "\u202e" not in page


def test_a_release_report_quotes_no_external_text_and_never_varies():
    external = external_rows()
    rows = [*clean_rows(), replace(external[0], id="copy", split="train")]
    page = page_of(rows, external, release=True)
    assert not any(row.text[:40] in page for row in external)
    assert page == page_of(rows, external, release=True)


@pytest.mark.parametrize("count", [1, 30])
def test_a_corpus_too_small_to_judge_has_a_page(count):
    assert "<h1>Inconclusive</h1>" in page_of(clean_rows(count))


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_chromium_shows_the_page_and_runs_nothing(page, tmp_path):
    (tmp_path / "report.html").write_text(page, encoding="utf-8")
    flags = ["--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    flags += [
        f"--disable-{it}" for it in ("gpu", "quic", "background-networking", "component-update", "sync")
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *flags, (tmp_path / "report.html").as_uri()]
    shown = Page(
        subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    )
    assert "Fail" in shown.words and "ran" not in shown.words
    assert {"svg", "polyline", "polygon", "rect"} <= set(shown.tags)
    assert not {"script", "img"} & set(shown.tags)
