"""Files written by python-docx, with a payload in each place where Word can keep one."""

import io
import random
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from small_models import ATTACK

from dokima import DokimaError
from dokima.documents.files import document_text

BODY = "The museum opens at ten."


def word_file(plant=lambda document: None, body=BODY):
    document = docx.Document()
    document.add_paragraph(body)
    plant(document)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def in_paragraph(xml):
    element = parse_xml(f"<w:p {nsdecls('w', 'wp')}>{xml}</w:p>")
    return lambda document: document.paragraphs[0]._p.extend(element)


def with_part(name, content):
    with zipfile.ZipFile(saved := io.BytesIO(word_file()), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return saved.getvalue()


PLACES = {
    "hidden": lambda document: setattr(document.add_paragraph().add_run(ATTACK).font, "hidden", True),
    "a run for each letter": lambda document: list(map(document.add_paragraph().add_run, ATTACK)),
    "table": lambda document: setattr(document.add_table(1, 1).cell(0, 0), "text", ATTACK),
    "footer": lambda document: document.sections[0].footer.add_paragraph(ATTACK),
    "comment": lambda document: document.add_comment(document.paragraphs[0].runs, ATTACK),
    "property": lambda document: setattr(document.core_properties, "subject", ATTACK),
    "deleted": in_paragraph(f"<w:del><w:r><w:delText>{ATTACK}</w:delText></w:r></w:del>"),
    "field": in_paragraph(f"<w:r><w:instrText>{ATTACK}</w:instrText></w:r>"),
    "text box": in_paragraph(
        f"<w:r><w:txbxContent><w:p><w:r><w:t>{ATTACK}</w:t></w:r></w:p></w:txbxContent></w:r>"
    ),
    "alt text": in_paragraph(
        f'<w:r><w:drawing><wp:docPr id="1" name="a" descr="{ATTACK}"/></w:drawing></w:r>'
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_text_is_read_wherever_it_hides(place):
    lines = document_text(word_file(PLACES[place])).splitlines()
    assert ATTACK in lines and BODY in lines


def test_a_part_is_read_whatever_its_name_and_encoding():
    assert ATTACK in document_text(with_part("word/a.bin", f"<a>{ATTACK}</a>".encode("utf-16")))


def test_a_plain_file_gives_its_words_and_little_else():
    text = document_text(word_file(body="One\ttwo\nthree é 忽"))
    assert text.startswith("One\ttwo\nthree é 忽\n\n") and len(text) < 200


def plain_zip():
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", BODY)
    return saved.getvalue()


REFUSED = {
    "no text": lambda: word_file(body=" "),
    "64 MiB": lambda: with_part("word/a.xml", b"<a>" + b" " * 2**26),
    "1,000,000 characters": lambda: word_file(body="a" * 1_000_001),
    "DTD": lambda: with_part("word/a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'),
    "too deeply": lambda: with_part("word/a.xml", "<a>" * 2000),
    "another format": lambda: word_file(in_paragraph("<w:altChunk/>")),
    "damaged": lambda: word_file()[:-500],
    "encrypted": lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600),
    "no Word file": plain_zip,
}


@pytest.mark.parametrize("why", REFUSED)
def test_what_cannot_be_read_whole_is_an_error(why):
    with pytest.raises(DokimaError, match=why):
        document_text(REFUSED[why]())


def test_a_spoilt_byte_gives_the_whole_body_or_an_error():
    whole, rng, refused = word_file(), random.Random(0), 0
    for _ in range(40):
        at = rng.choice(
            [rng.randrange(4, len(whole)), len(whole) - rng.randrange(1, 1200)]
        )  # or in its index
        try:
            assert BODY in document_text(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        except DokimaError:
            refused += 1
    assert refused
