"""Keys, tokens and passwords: by their vendor's prefix, or by their place in a URL, header or setting."""

import re
from collections.abc import Iterator

from dokima.core.rows import Span
from dokima.text.normalise import lower_keeping_offsets
from dokima.text.personal_numbers import MARKS, STAND_IN_DIGITS

STAND_IN_MARK = "EXAMPLE"
"""A secret that holds this is a stand-in, as in vendors' own manuals."""

# A paraphrase may put a stand-in in lower case.
_STAND_IN = re.compile(rf"{STAND_IN_MARK}|^\w{{4}}(?i:{STAND_IN_MARK})|^{STAND_IN_DIGITS}\d{{4}}$")
_PLACEHOLDER = re.compile(MARKS["credentials"]["placeholder"])
# Every repeat is bounded and every match starts at a boundary, so the search is linear.
_PREFIXED = re.compile(
    r"""(?=[ASsrgxehnpw-])(?<![\w-])(?:
        A[KS]IA[A-Z0-9]{16} | AIza[\w-]{35} | sk-(?=[\w-]{0,40}\d)[\w-]{20,200} | [sr]k_live_\w{16,99}
      | gh[pousr]_\w{30,99} | github_pat_\w{30,99} | glpat-[\w-]{20,99} | xox[abprs]-[\w-]{10,99}
      | (?:hf|npm|gsk|whsec|shpat)_[A-Za-z0-9]{30,99} | pypi-AgE[\w-]{40,300} | SG\.[\w-]{22}\.[\w-]{43}
      | eyJ[\w-]{10,999}\.eyJ[\w-]{10,4000}\.[\w-]{10,999}
      | -----BEGIN[ A-Z]{0,20}PRIVATE\ KEY-----[\w\s+/=\\]{40,8000}(?:-----END[ A-Z]{0,40}-----)?
    )""",
    re.X | re.A,
)
_PREFIXES = ("AKIA", "ASIA", "AIza", "sk-", "_live_", "glpat-", "xox", "pypi-", "SG.", "eyJ", "-----BEGIN")
_UNDERSCORED = re.compile(r"_[A-Za-z0-9]{22}")

# The patterns below read the text in lower case. Each is tried only where one of its words stands.
_PLACED = {
    ("://",): r"://[^\s:/@\"'<>]{0,64}:([^\s/\"'<>]{3,128})@(?=[\w\[])",
    ("-u ", "--user"): r"(?:-u|--user)[ =][\"']?[\w.@-]{1,64}:(?!\d{1,5}\b|\$)([^\s\"'/]{4,128})",
    (
        "authorization",
    ): r"authorization[\"'\]]{0,3} ?[:=,] ?[\"']{0,2}(?:basic|token|apikey) ([\w+/.~-]{12,999}=*)",
    ("bearer ",): r"bearer ((?=[\w+/.~-]{0,60}\d)[\w+/.~-]{11,4000}[\w+/]=*)",
    ("hooks.slack.com",): r"hooks\.slack\.com/services/(\w{8,14}/\w{8,14}/\w{20,40})",
}
_PLACES = [(words, re.compile(pattern, re.A)) for words, pattern in _PLACED.items()]
_SETTING = re.compile(
    r"""(?: (?P<password>pass(?:word|wd|phrase|wort)?|pwd|contraseña|senha|пароль|密码)
          | secret | token | key | sess(?:ion)?_?id | session | sig(?:nature)? )
        (?:[_-]?(?:key|base|value|hash|prod|\d)){0,3}
        (?P<sign> ["'\]]{0,3}[ ]{0,2}(?:=>|:=|[:=：>])[ ]{0,2} | [ ]is:?[ ] | [ ] )
        (?P<quote>["'`]{1,2})?
        (?P<value> (?(quote) [^\s"'`\\]{6,400}(?=(?P=quote))
                          | [\w+/!@#$%^*~.?=-]{6,400}(?![\w+/!@#$%^*~.?=(\[-]) ))""",
    re.X | re.A,
)
_SETTING_WORDS = re.compile("pass|pwd|secret|token|key|sess|sig|contraseña|senha|пароль|密码")
_SECRET_KEY = re.compile(
    r"(?:api|access|secret|private|account|auth|app|license|encryption|signing)[_ -]?$|[?&]$"
)
_NOT_SECRET = re.compile(r"(?:next|page|continuation|starting|request)[_-]?$")
_CODE = re.compile(
    r"[a-z_]\w*(?:\.[a-z_]\w*)+|[a-z]+\d{0,2}(?:_[a-z]+\d{0,2})+|[~.]{0,2}(?:/[a-z_.-]+){2,}.*", re.I
)
_SHORTEST_KEY, _SHORTEST_SESSION = 8, 20


def _is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _is_secret(setting: re.Match[str], value: str, text: str) -> bool:
    name, sign, quoted = setting[0], setting["sign"], bool(setting["quote"])
    before = setting.string[max(setting.start() - 16, 0) : setting.start()]
    if sign == " " and not re.search(r"--[a-z-]*$", before) and not (setting["password"] and name[4] == "w"):
        return False
    if not quoted and _CODE.fullmatch(value):
        return False
    if setting["password"]:
        if re.match(r"pass(?![wp])", name) and not before.endswith(("_", "-")):  # a verb, a result
            return False
        in_prose = sign[0] == " " and sign.strip() in ("", "is", "is:")
        in_environment = sign == "=" and text[setting.start()].isupper() and not value.isupper()
        has_symbol = bool(re.search(r"\w[!@#$%^*]+\w", value))
        certain = not in_prose and (quoted or in_environment or value.isdigit())
        return certain or ((has_symbol or _is_mixed(value)) and not (in_prose and len(value) < _SHORTEST_KEY))
    if name.startswith("key") and not _SECRET_KEY.search(before):
        return False
    if name.startswith("token") and _NOT_SECRET.search(before):
        return False
    if name.startswith(("sess", "sig")):  # only as a cookie or in a query
        return sign == "=" and not quoted and len(value) >= _SHORTEST_SESSION and _is_mixed(value)
    return len(value) >= _SHORTEST_KEY and _is_mixed(value) and "://" not in value


def _settings(text: str, lowered: str) -> Iterator[Span]:
    position = 0
    for word in _SETTING_WORDS.finditer(lowered):
        if word.start() >= position and (setting := _SETTING.match(lowered, word.start())):
            start, end = setting.span("value")
            value = text[start:end] if setting["quote"] else text[start:end].rstrip(".?")
            if _is_secret(setting, value, text):
                position = end
                yield start, start + len(value)


def find_credentials(text: str) -> Iterator[Span]:
    if any(prefix in text for prefix in _PREFIXES) or _UNDERSCORED.search(text):
        yield from (match.span() for match in _PREFIXED.finditer(text) if STAND_IN_MARK not in match[0])
    lowered = lower_keeping_offsets(text)
    spans = list(_settings(text, lowered))
    for words, pattern in _PLACES:
        if any(word in lowered for word in words):
            spans += [match.span(1) for match in pattern.finditer(lowered)]
    for start, end in spans:
        value = text[start:end]
        if not (_STAND_IN.search(value) or _PLACEHOLDER.search(value)):
            yield start, end
