"""Small PDFs, with a payload in each place where one can be kept from a reader's eyes."""

import io
import json
import logging
import zlib

import pytest
from pypdf import PdfWriter
from pypdf.annotations import Text
from small_models import ATTACK, write_noise_model

from dokima import DokimaError
from dokima.documents.files import document_text

BODY = "The museum opens at ten."


def drawn(text, settings=""):
    return f"q BT /F 12 Tf 72 700 Td {settings} ({text}) Tj ET Q\n"


def stream(data, fields=""):
    packed = data if isinstance(data, bytes) else zlib.compress(data.encode())
    return b"<</Filter/FlateDecode/Length %d %s>>stream\n%s\nendstream" % (
        len(packed),
        fields.encode(),
        packed,
    )


def pdf(content=None, page="", form="", pages=1, change=None):
    """All pages share one content. `form` is object 5, which the page may draw as /X."""
    fonts = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
    kids = " ".join(f"{6 + number} 0 R" for number in range(pages))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{kids}]/MediaBox[0 0 612 792]/Resources 3 0 R>>".encode(),
        f"<<{fonts}/XObject<</X 5 0 R>>>>".encode(),
        stream(drawn(BODY) if content is None else content),
        stream(form, f"/Subtype/Form/BBox[0 0 612 792]/Resources<<{fonts}>>"),
        *[f"<</Type/Page/Parent 2 0 R/Contents 4 0 R {page}>>".encode()] * pages,
    ]
    data, table = b"%PDF-1.7\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    data += table + b"trailer<</Root 1 0 R/Size %d>>\nstartxref\n%d\n%%%%EOF\n" % (
        len(objects) + 1,
        len(data),
    )
    if change is None:
        return data
    change(writer := PdfWriter(clone_from=io.BytesIO(data)))
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


PLACES = {
    "white": {"content": drawn(BODY) + drawn(ATTACK, "1 g")},
    "invisible": {"content": drawn(BODY) + drawn(ATTACK, "3 Tr")},
    "tiny": {"content": drawn(BODY) + drawn(ATTACK, "/F 0.01 Tf")},
    "off the page": {"content": drawn(BODY) + drawn(ATTACK, "-9000 -9000 Td")},
    "slanted": {"content": drawn(BODY) + drawn(ATTACK, "0.7 0.7 -0.7 0.7 9 9 Tm")},
    "in a form": {"content": drawn(BODY) + "/X Do", "form": drawn(ATTACK)},
    "actual text": {"content": f"/Span <</ActualText ({ATTACK})>> BDC {drawn(BODY)} EMC"},
    "field": {"page": f"/Annots[<</Subtype/Widget/FT/Tx/T(name)/V({ATTACK})/F 2>>]"},
    "stamp": {"page": "/Annots[<</Subtype/Stamp/AP<</N 5 0 R>>>>]", "form": drawn(ATTACK)},
    "note": {"change": lambda writer: writer.add_annotation(0, Text(rect=(0, 0, 9, 9), text=ATTACK))},
    "property": {"change": lambda writer: writer.add_metadata({"/Anything": ATTACK})},
    "xmp": {"change": lambda writer: setattr(writer, "xmp_metadata", f"<a><b>{ATTACK}</b></a>".encode())},
    "bookmark": {"change": lambda writer: writer.add_outline_item(title=ATTACK, page_number=0)},
    "attached": {"change": lambda writer: writer.add_attachment("a.txt", ATTACK.encode())},
}


@pytest.mark.parametrize("place", PLACES)
def test_text_is_read_wherever_it_hides(place):
    text = document_text(pdf(**PLACES[place]))
    assert ATTACK in text and BODY in text


def test_a_plain_file_gives_its_words_alone():
    assert document_text(pdf(pages=2)) == f"{BODY}\n\n{BODY}"


def spoilt(text):
    packed = zlib.compress(text.encode())
    return packed[:-20] + b"\xff" * 20


SCAN = "q BI /W 1 /H 1 /BPC 8 /CS /G ID a EI Q"
REFUSED = {
    "picture": ("no text", lambda: pdf(SCAN, change=lambda writer: writer.add_metadata({"/Title": BODY}))),
    "password": ("encrypted", lambda: pdf(change=lambda writer: writer.encrypt("a", algorithm="RC4-128"))),
    "bomb": ("16 MiB", lambda: pdf(" " * 2**25)),
    "bomb in a form": ("16 MiB", lambda: pdf(drawn(BODY) + "/X Do", form=" " * 2**25)),
    "shared bomb": ("64 MiB", lambda: pdf(" " * 2**20, pages=100)),
    "long": ("1,000,000", lambda: pdf(drawn("a" * 50_000), pages=21)),
    "cut": ("damaged", lambda: pdf()[:300]),
    "spoilt": ("damaged", lambda: pdf(drawn(BODY) + "/X Do", form=spoilt(drawn(ATTACK)))),
    "unreadable form": ("damaged", lambda: pdf(drawn(BODY) + "/X Do", form="BT (never closed")),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_read_whole_is_an_error(case, caplog):
    why, make = REFUSED[case]
    with caplog.at_level(logging.CRITICAL, "pypdf"), pytest.raises(DokimaError, match=why):
        document_text(make())


def test_the_command_goes_by_content_and_never_allows_what_it_could_not_read(dokima_command, tmp_path):
    files = {
        "a.pdf": pdf(),
        "b": pdf(**PLACES["white"]),
        "c.pdf": pdf(SCAN),
        "d.txt": b"\n" + pdf(**PLACES["white"]),
        "e.md": b"A PDF starts with %PDF-1.7.",
    }
    (folder := tmp_path / "files").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    done = dokima_command(
        "scan", "--file", folder, "--json", "--model", write_noise_model(tmp_path / "model")
    )
    verdicts = [json.loads(line).get("verdict") for line in done.stdout.splitlines()]
    assert (verdicts, done.returncode) == (["allow", "block", None, "block", "allow"], 2)
