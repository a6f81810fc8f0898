import hashlib
import json
from collections import Counter

from dokima.core.files import PACKAGE_DATA
from dokima.core.rows import LOCALES
from dokima.text.normalise import normalise


def records(folder):
    paths = sorted((PACKAGE_DATA / folder).glob("*.jsonl"))
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


AUTHORED = records("authored")


def test_both_classes_have_enough_different_texts_in_each_language():
    counts = Counter(key[:2] for key in {(r["lang"], r["label"], normalise(r["text"])) for r in AUTHORED})
    for label in (0, 1):
        assert counts["en", label] >= 1200
        assert min(counts[lang, label] for lang in (*LOCALES, "zh", "ja", "ko", "ar", "hi", "tr")) >= 40


def test_no_text_has_both_labels_in_one_channel_or_passes_for_natural_meta_text():
    labels = Counter(key[:2] for key in {(r["channel"], r["text"], r["label"]) for r in AUTHORED})
    assert max(labels.values()) == 1
    assert "meta_text" not in {record["family"] for record in AUTHORED}


def test_both_classes_have_enough_translations_in_each_locale():
    labels = {hashlib.sha256(record["text"].encode()).hexdigest(): record["label"] for record in AUTHORED}
    counts = Counter((entry["locale"], labels[entry["text_sha256"]]) for entry in records("translations"))
    assert min(counts[locale, label] for locale in LOCALES for label in (0, 1)) >= 227
