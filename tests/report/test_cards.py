from dokima.report import cards


def test_a_value_stays_text_in_a_card(tmp_path, monkeypatch):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates" / "card.md").write_text("| {{ credit }} | {{ rows }} |")
    monkeypatch.setattr(cards, "PACKAGE_DATA", tmp_path)
    card = cards.render_card("card.md", credit="<b>a|b\n![x](y) meta_text", rows=1200)
    assert card == r"| \<b\>a\|b !\[x\](y) meta_text | 1,200 |"
