"""Where a text holds personal data that has a shape. Check digits and nearby words tell it from order numbers."""

from __future__ import annotations

import functools
import ipaddress
import re
from collections.abc import Callable, Iterator, Sequence

from bancada.privacy.context_words import (
    MONEY,
    OF_CARD,
    OF_CEP,
    OF_PHONE,
    OF_TAX_ID,
    SAYS_CARD,
    SAYS_CEP,
    SAYS_CNPJ,
    SAYS_CPF,
    SAYS_PHONE,
    SOME_ID,
    Text,
)
from bancada.privacy.found import Found
from bancada.privacy.spacing import INVISIBLE, spaced_out

# One character for one, so that positions hold: what word processors and phones put for spaces, dashes and digits.
_ASCII = str.maketrans(
    dict.fromkeys("\u00a0\u2007\u2009\u202f", " ")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | {chr(0xFF01 + offset): chr(0x21 + offset) for offset in range(94)}
)
_ODD = re.compile("[\u00a0\u2007-\u2014\u202f\u2212\uff01-\uff5e]")
# Everything below has one of these, and most sentences have none. A set in front is the quickest to search for.
may_have_shape = re.compile(
    r"[0-9@_:&(\[\uff10-\uff20AJS-](?:(?<![AJS])|(?<=A)(?:[KS]IA|Iza)|(?<=eyJ)|(?<=S)G\.)"
).search


# A whole number: not inside a longer word or number, and neither side of a decimal mark.
_START = r"(?=\d)(?:(?<![^\W_])|(?<=[º°]))(?<!\d\.)(?<!\b0,)"
# A lone ".0" is no decimal part: pandas puts it on every number of a column that has a gap.
_END = r"(?![^\W_])(?!(?!\.0(?!\d))[.,]\d{1,2}(?![\d.]))"
_AREA = r"(?:[14689][1-9]|2[12478]|3[1-578]|5[1345]|7[134579])"


_DIGITS = re.compile(r"\d+")


def digits(text: str) -> str:
    return "".join(_DIGITS.findall(text))


def _found(kind: str, match: re.Match[str], value: str, group: int = 0) -> Found:
    return Found(kind, match.start(group), match.end(group), value)


# As a URL, a web page or JSON text writes it, and as people do to get past a filter.
_AT = re.compile(r"@|%40|&#0*64;|&#[xX]0*40;|&commat;|\\u0040| ?[\[(](?:at|arroba)[\])] ?")
_AT_CLUES = ("@", "%40", "&", "\\u", "(a", "[a")
_EMAIL = re.compile(
    rf"(?<![\w.%+-])[\w.%+-]{{1,64}}(?:'[\w.+-]{{1,40}})?(?:{_AT.pattern})"
    r"(?:[^\W_][\w-]{0,62}\.){1,8}[^\W\d_]{2,24}"
)


# With a slip of the finger, an address has no shape of its own, but the big providers' names give it away.
_PROVIDER = r"(?:gmail|hotmail|outlook|yahoo|icloud|uol|bol)"
_MISTYPED_EMAIL = re.compile(
    rf"(?<![\w.%+-])(?:[\w.+-]{{1,64}}(?:@ ?| @ )|[\w+-]{{1,32}}[._\d][\w.+-]{{1,32}} @){_PROVIDER}"
    r"(?:(?: ?[.,] ?)?com(?:[.,]br)?)?(?!\w|[.-]\w)",
    re.I,
)


def _emails(text: Text) -> Iterator[Found]:
    first = next(_AT.finditer(text.text)).start()
    for match in _EMAIL.finditer(text.text, max(0, first - 110)):
        if not re.search(r"@\dx\.(?:png|jpe?g|webp|gif|svg)\Z", match[0]):
            yield _found("EMAIL", match, _AT.sub("@", match[0]).casefold())
    for match in _MISTYPED_EMAIL.finditer(text.text, max(0, first - 110)):
        yield _found("EMAIL", match, match[0].casefold().replace(" ", "").replace(",", "."))


_KEY = re.compile(
    r"(?<![A-Za-z0-9])(?:sk-(?=[\w-]{0,200}(?:[\dA-Z]|[a-z]{16}))[\w-]{16,}"
    r"|[sr]k_(?:live|test)_\w{10,}|whsec_\w{16,}|gh[pousr]_\w{20,}"
    r"|github_pat_\w{20,}|glpat-[\w-]{20,}|(?:hf|gsk|npm)_[A-Za-z0-9]{20,}|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,}"
    r"|xox[abeprs]-[\w-]{10,}|SG\.[\w-]{16,}\.[\w-]{16,}|APP_USR-[\w-]{20,}|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]*"
    r"|(?i:(?<=authorization: basic ))[\w+/=]{8,}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?)",
    re.A,
)
_NAMED_KEY = re.compile(
    r"""(?:\bbearer +|(?:api[ _-]?key|access[_-]?key|secret|token)["']? ?[:=] *["']?)"""
    r"((?=[\w.~+/=-]{0,200}\d)(?=[\w.~+/=-]{0,200}[a-z])[\w.~+/=-]{11,}[\w=])",
    re.I | re.A,
)
# People's passwords are shorter than keys, and hold any symbol.
_PASSWORD = re.compile(
    r"""(?:password|senha)["']?(?: ?[:=]| é:? | is:? ) *["']?"""
    r"""((?=[^\s"']{0,100}\d)[^\s"'\0]{5,200}[^\s"'\0.,;)])""",
    re.I,
)
_KEY_CLUE = re.compile(r"[_-]\w|A[KSI]|SG\.|eyJ|asic ")
_URL_LOGIN = re.compile(r"://([^\s/:@\0]{1,100}:[^\s/@\0]{1,200})@")
_KEY_LABEL = re.compile(r"(?:api[ _-]?key|secret|token)\Z", re.I)


def _keys(text: Text) -> Iterator[Found]:
    for match in _KEY.finditer(text.text) if _KEY_CLUE.search(text.text) else ():
        yield _found("API_KEY", match, match[0])
    named = ":" in text.text or "=" in text.text or "earer " in text.text.lower()
    for kind, pattern in (("PASSWORD", _URL_LOGIN), ("API_KEY", _NAMED_KEY)) if named else ():
        for match in pattern.finditer(text.text):
            yield _found(kind, match, match[1], 1)
    if _KEY_LABEL.search(text.label) and _NAMED_KEY.fullmatch(f"token={text.text}"):
        yield Found("API_KEY", 0, len(text.text), text.text)


def _passwords(text: Text) -> Iterator[Found]:
    for match in _PASSWORD.finditer(text.text):
        yield _found("PASSWORD", match, match[1], 1)
    if _PASSWORD.fullmatch(f"{re.split('[ _]', text.label)[-1]}={text.text}"):
        yield Found("PASSWORD", 0, len(text.text), text.text)


_UUID = re.compile(r"(?:(?<![\w-])|(?<=pix)|(?<=pix-))[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![\w-])", re.I)
_SAYS_PIX = re.compile(r"(?<![a-z])(?:pix|chave)", re.I)


def _pix_keys(text: Text) -> Iterator[Found]:
    """A random Pix key is a UUID, and so is many an id. In a sentence it is a key unless it is called an id."""
    for match in _UUID.finditer(text.text):
        start = match.start()
        says_pix = _SAYS_PIX.search(text.label + " " + text.text[max(0, start - 200) : match.end() + 200])
        called_id = text.is_other_number(start) or text.after(SOME_ID, start)
        in_sentence = (len(text.text.strip()) > 36 or text.is_said) and match[0][14] == "4"
        # With no kind it is masked only where the same value was found elsewhere, and no part of it is a number.
        yield _found("PIX" if (says_pix or in_sentence) and not called_id else "", match, match[0].lower())


_IBAN = re.compile(r"(?<![^\W_])(?=([A-Z]{2}\d\d(?:[ -]?[A-Z0-9]){11,30}))", re.I | re.A)
_IBAN_CLUE = re.compile(r"\d\d(?<=[A-Za-z]{2}\d\d)")


def _ibans(text: Text) -> Iterator[Found]:
    for match in text.codes(_IBAN) if _IBAN_CLUE.search(text.text) else ():
        from stdnum import iban

        # The pattern runs on into the next words, so try each place where a word ends.
        for word in reversed(list(re.finditer(r"\w+", match[1]))):
            candidate = match[1][: word.end()]
            if word.end() >= 15 and iban.is_valid(candidate, check_country=False):
                yield Found("IBAN", match.start(), match.start() + word.end(), iban.compact(candidate))
                break


_CPF = re.compile(
    rf"(?<!\d)\d{{3}}\.\d{{3}}\.\d{{3}}-\d\d(?!\d)|{_START}\d{{3}}[. -]?\d{{3}}[. -]?\d{{3}}(?: - |[-./ ])?\d\d{_END}"
)
_SHORT_CPF = re.compile(rf"{_START}\d{{9,10}}{_END}")
_CNPJ = re.compile(
    rf"(?<!\d)[A-Z\d]{{2}}\.[A-Z\d]{{3}}\.[A-Z\d]{{3}}/[A-Z\d]{{4}}-\d\d(?!\d)"
    rf"|{_START}\d\d[. ]?\d{{3}}[. ]?\d{{3}}[/. -]?\d{{4}}[-. ]?\d\d{_END}"
    rf"|(?:(?<![^\W_])|(?i:(?<=cnpj)))(?<!\d[.,])(?=[A-Za-z\d./-]{{14}})"
    rf"[A-Za-z\d]{{2}}\.?[A-Za-z\d]{{3}}\.?[A-Za-z\d]{{3}}/?[A-Za-z\d]{{4}}-?\d\d{_END}"
)
_LETTERED_CNPJ = re.compile(r"\d\d(?<=[A-Za-z\d./-]{14})(?<![\d./-]{14})")
_SHORT_CNPJ = re.compile(rf"{_START}\d{{12,13}}{_END}")
_TIMESTAMP = re.compile(r"20[0-4]\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:[01]\d|2[0-3])[0-5]\d[0-5]\d")
_BOLETO_START = re.compile(r"\d{5}\.?\d{6} \d \Z")


# The word with no number of its own after it: "pedido 52998224725 (coloquei o CPF)".
_LONE_CPF_WORD = re.compile(r"cpf(?![^\d\n]{0,24}(?:\0|\d{3}\D?\d{3}\D?\d{3}))", re.I)
_MISTYPED = {"CPF": (SAYS_CPF, range(9, 13)), "CNPJ": (SAYS_CNPJ, range(13, 16))}
_DIGIT_GROUPS = re.compile(rf"{_START}\d(?:[./-]?\d){{8,14}}{_END}(?![./-]\d)")


def _is_cpf(text: Text, match: re.Match[str]) -> bool:
    from stdnum.br import cpf

    written, start = match[0], match.start()
    is_punctuated = written[-3] == "-" and written[3] == written[7] == "."
    if not cpf.is_valid(digits(written)):
        return is_punctuated and not _is_example(written) and not text.is_other_number(start, OF_TAX_ID)
    if is_punctuated or not text.is_other_number(start, OF_TAX_ID):
        return True
    return bool(_LONE_CPF_WORD.search(text.text, max(0, start - 300), start + 300)) and not text.after(MONEY, start)


def _is_example(written: str) -> bool:
    """Whether it only shows the format, as 000.000.000-00 does."""
    return len(set(digits(written))) == 1


def _mistyped_tax_ids(text: Text) -> Iterator[Found]:
    """With one digit wrong, missing or doubled, a number that is called a CPF still all but gives the real one away."""
    for match in text.numbers(_DIGIT_GROUPS, 9):
        number, start = digits(match[0]), match.start()
        for kind, (words, lengths) in _MISTYPED.items():
            if len(number) in lengths and text.after(words, start) and not _is_example(number):  # noqa: SIM102
                if not text.is_other_number(start):
                    yield _found(kind, match, number)


def _tax_ids(text: Text) -> Iterator[Found]:
    for match in text.codes(_CNPJ) if _LETTERED_CNPJ.search(text.text) else text.numbers(_CNPJ, 14):
        from stdnum.br import cnpj

        written, start = match[0], match.start()
        if not cnpj.is_valid(written):
            continue
        likely = text.after(SAYS_CNPJ, start) or (
            written == written.upper() and not _TIMESTAMP.fullmatch(written) and not text.after(_BOLETO_START, start)
        )
        if "/" in written or (likely and not text.is_other_number(start, OF_TAX_ID)):
            yield _found("CNPJ", match, cnpj.compact(written))
    for match in text.numbers(_CPF, 11):
        if _is_cpf(text, match):
            yield _found("CPF", match, digits(match[0]))
    # A spreadsheet drops the zeros in front.
    for kind, size, pattern, words in (("CPF", 11, _SHORT_CPF, SAYS_CPF), ("CNPJ", 14, _SHORT_CNPJ, SAYS_CNPJ)):
        for match in text.numbers(pattern, size - 2):
            if text.after(words, match.start()):
                from stdnum.br import cnpj, cpf

                if (cpf if kind == "CPF" else cnpj).is_valid(match[0].zfill(size)):
                    yield _found(kind, match, match[0].zfill(size))


_CARD = re.compile(rf"{_START}(?:\d{{13,19}}|\d{{4}}[ .-]\d{{6}}[ .-]\d{{4,5}}){_END}")
_FOURS = re.compile(r"(?<!\d)\d{4}(?:(?: {1,2}|[.-])\d{4}(?!\d)){3,}")
_ISSUED = re.compile(r"4(?:\d{12}|\d{15}|\d{18})|(?:5\d|2[2-7]|35)\d{14}|3[47]\d{13}|3[0689]\d{12}(?:\d\d)?|6\d{15,18}")
_NFE_KEY_GROUPS = 11


def _is_card(number: str) -> bool:
    from stdnum import luhn

    return bool(_ISSUED.fullmatch(number) and luhn.is_valid(number))


def _cards(text: Text) -> Iterator[Found]:
    for match in text.numbers(_CARD, 13):
        if _is_card(digits(match[0])) and not text.is_other_number(match.start(), OF_CARD):
            yield _found("CARD", match, digits(match[0]))
    for match in text.numbers(_FOURS, 16):
        groups = list(re.finditer(r"\d+", match[0]))
        at = len(groups) if len(groups) == _NFE_KEY_GROUPS else 0
        while at + 4 <= len(groups):
            number = "".join(group[0] for group in groups[at : at + 4])
            if _is_card(number):
                yield Found("CARD", match.start() + groups[at].start(), match.start() + groups[at + 3].end(), number)
                at += 3
            at += 1


_INTERNATIONAL = re.compile(r"(?<![\w+])\+ ?\(?[1-9][\d ().-]{6,22}\d")
_BRAZILIAN = re.compile(
    rf"(?:{_START}|(?=\())(?<!\d[-/])(?:55[ -]?)?(?:\( ?(?:0(?:xx)?)?{_AREA} ?\)[ -]{{0,3}}|0?{_AREA}(?: - |[ .-])?)"
    rf"(9[ .-]?\d{{4}}|[2-9]\d{{3}})(?: - |[ .-])?\d{{4}}{_END}(?![-/]\d\d?\b)"
)
_PUNCTUATED = re.compile(
    rf"(?:{_START}|(?=\())(?<!\d[-/])(?:9 ?\d{{4}}-\d{{4}}|\(\d\d\) ?\d{{4,5}}[ -]?\d{{4}}"
    rf"|(?:1[ -])?(?:\([2-9]\d\d\) ?[2-9]\d\d[ .-]|[2-9]\d\d([.-])[2-9]\d\d\1)\d{{4}}){_END}(?!-\d)"
)
_ANY_NUMBER = re.compile(
    rf"(?:{_START}|(?=\())(?<!\d[-/:])(?:\(\d{{2,5}}\) ?|\d{{2,5}}[ -])?\d{{3,11}}(?:[ -]\d{{3,6}})?{_END}(?![-/:]\d)"
)
_NOT_A_PHONE = re.compile(r"(?:19|20)\d\d[ -]?(?:(?:19|20)\d\d|[01]\d[0-3]\d)\Z|\A0[3589]00|\A[34]00\d[ -]?\d{4}\Z")


def _phone_value(written: str) -> str:
    number = digits(written).lstrip("0")
    return number[2:] if number.startswith("55") and len(number) >= 12 else number


def _marked_phones(text: Text) -> Iterator[Found]:
    for match in text.numbers(_INTERNATIONAL, 8) if "+" in text.text else ():
        if not text.after(MONEY, match.start()) and (written := _international(match[0])):
            end = match.start() + len(written)
            if not re.match(r",\d\d\b", text.text[end : end + 4]):
                yield Found("PHONE", match.start(), end, _phone_value(written))


def _phones(text: Text) -> Iterator[Found]:
    for match in text.numbers(_BRAZILIAN, 10):
        written, start = match[0], match.start()
        # WhatsApp still names many accounts by 55, the area and the old eight digits.
        mobile = len(match[1]) > 4 or (len(written) == 12 and written.isdigit() and written.startswith("55"))
        shaped = mobile or (written[-5] == "-" and not _NOT_A_PHONE.search(written))
        called_id = text.after(SOME_ID, start) and not text.after(SAYS_PHONE, start)
        if "(" in written or (shaped and not called_id and not text.is_other_number(start, OF_PHONE)):
            yield _found("PHONE", match, _phone_value(written))
    for match in text.numbers(_PUNCTUATED, 9):
        if "(" in match[0] or not text.is_other_number(match.start(), OF_PHONE):
            yield _found("PHONE", match, _phone_value(match[0]))


def _named_phones(text: Text) -> Iterator[Found]:
    for match in (*text.numbers(_BRAZILIAN, 10), *text.numbers(_ANY_NUMBER, 8)):
        start = match.start()
        if 8 <= len(digits(match[0])) <= 15 and text.after(SAYS_PHONE, start):  # noqa: SIM102
            if not text.is_other_number(start, OF_PHONE) and not _NOT_A_PHONE.search(match[0]):
                yield _found("PHONE", match, _phone_value(match[0]))


def _international(candidate: str) -> str | None:
    """The phone number that the text starts with. Another number may follow it after a space."""
    import phonenumbers

    possible = None
    for group in reversed(list(re.finditer(r"\d+", candidate))):
        written = candidate[: group.end()]
        if len(digits(written)) < 8 or re.fullmatch(r"\+ ?\d{1,3}(?:\.\d{3})+|\+ ?\d+\.\d\d?", written):
            continue
        try:
            number = phonenumbers.parse(written)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number):
            return written
        if len(digits(written)) >= 10 and phonenumbers.is_possible_number(number):
            possible = possible or written
    return possible


_CEP = re.compile(rf"{_START}(?<!\d[-/])(?:\d\d\.?\d{{3}}([- ]?)\d{{3}}|\d{{7}}){_END}(?![-/]\d)")


def _ceps(text: Text) -> Iterator[Found]:
    for match in text.numbers(_CEP, 7):
        start = match.start()
        if (match[1] == "-" or text.after(SAYS_CEP, start)) and not text.is_other_number(start, OF_CEP):
            # In the city of São Paulo they start with a zero, which a spreadsheet drops.
            yield _found("CEP", match, digits(match[0]).zfill(8))


_GROUPS = re.compile(r"(?<![^\W_])(?<!\d[.,:/-])(?:\((?=\d\d\)))?\d{1,12}(?:[ ().,_/\\-]{1,3}\d{1,12}){1,13}(?![^\W_])")
_MOBILE = re.compile(rf"{_AREA}9\d{{8}}")


def _odd_groups(text: Text) -> Iterator[Found]:
    """Once a word has said what a number is, its digits may be grouped in any way: "cpf 529,982,247 25"."""
    for match in text.numbers(_GROUPS, 8):
        start, number = match.start(), ""
        for group in _DIGITS.finditer(match[0]):
            number += group[0]
            written = match[0][: group.end()]
            if (kind := _named_kind(text, start, number, written)) and not text.is_other_number(start):
                yield Found(kind, start, start + len(written), number)
                break


def _named_kind(text: Text, start: int, number: str, written: str) -> str | None:
    if len(number) == 8:
        return "CEP" if re.fullmatch(r"\d\d\D?\d{3}\D{1,3}\d{3}", written) and text.after(SAYS_CEP, start) else None
    if len(number) not in (11, 14):
        return None
    from stdnum.br import cnpj, cpf

    if len(number) == 14:
        return "CNPJ" if text.after(SAYS_CNPJ, start) and cnpj.is_valid(number) else None
    if text.after(SAYS_CPF, start) and cpf.is_valid(number):
        return "CPF"
    called = re.match(r"\(\d\d\)", written) or text.after(SAYS_PHONE, start)
    return "PHONE" if called and _MOBILE.fullmatch(number) else None


_FORMATTED = re.compile(r"(\d{1,3}(?:[.,]\d{3}){2,4}|\d{7,14}(?=[.,]))(?:[.,]00?)?")


def _formatted_cells(text: Text) -> Iterator[Found]:
    """A spreadsheet may have given a column of CPFs or phones the look of amounts."""
    match = _FORMATTED.fullmatch(text.text)
    if match and any(text.after(words, 0) for words in (SAYS_CPF, SAYS_CNPJ, SAYS_CEP, SAYS_PHONE)):
        for found in detect(digits(match[1]), text.label):
            yield found._replace(start=0, end=len(text.text))
    # It keeps 15 digits, so a card's check digit becomes a zero.
    if text.text.endswith("0") and len(text.text) == 16 and _ISSUED.fullmatch(text.text) and text.after(SAYS_CARD, 0):
        yield Found("CARD", 0, 16, text.text)


_IPV4 = re.compile(r"(?:(?<![\w.])|(?<=\b[iI][pP]))(?:\d{1,3}\.){3}\d{1,3}(?!\w|\.\d|,\d\d(?![\d.])| reais)")
_IPV6 = re.compile(r"(?<![\w.])(?<![0-9a-f]:)[0-9a-f]{4}(?::[0-9a-f]{0,4}){2,7}(?<=\w)(?![\w:])", re.I)


# "Chrome/120.0.0.0", but not "http://203.0.113.57".
_PRODUCT = re.compile(r"[^\W\d_]{3}/\Z")


def _ip_addresses(text: Text) -> Iterator[Found]:
    for pattern in (_IPV4, _IPV6):
        for match in pattern.finditer(text.text):
            try:
                address = ipaddress.ip_address(match[0])
            except ValueError:
                continue
            # These are the same on every machine, and "Face::add" is code.
            is_general = address.is_loopback or address.is_unspecified or address.is_multicast
            is_general |= match[0].startswith("255.") or len(re.findall(r"\w+", match[0])) < 3
            if not (is_general or text.after(_PRODUCT, match.start()) or text.is_other_number(match.start())):
                yield _found("IP", match, str(address))


_RUN = re.compile(r"(?<![^\W_])\d(?:[ ().\-/]{0,2}\d){7,18}(?![^\W_])|(?<![^\W_])[A-Z\d]{12}\d\d(?![^\W_])")
_MIXED_CNPJ = re.compile(r"\d\d(?<=[A-Za-z\d./-]{14})")

# Each block of a utility bill's line has as many digits as a CPF or a mobile phone.
_UTILITY_BILL = re.compile(r"8(?<!\d8)\d{10}[- ]?\d(?:[ .]{1,2}\d{11}[- ]?\d){3}(?!\d)")
_BETWEEN_PHONES = re.compile(r"/(?<=\d{4}-\d{4}/)(?=(?:\d\d )?\d{4,5}-\d{4})")
_ADDRESS_CLUE = re.compile(r"\.\d{1,3}\.\d{1,3}\.\d|:[0-9a-fA-F]{0,4}:")
_SEVEN_DIGITS = re.compile(rf"\d(?:[ ().,_\\/{INVISIBLE}-]{{0,3}}\d){{6}}")

Detector = Callable[[Text], Iterator[Found]]
# A number behind a plus sign is a phone even if its digits would pass for a CPF.
_NUMERIC: tuple[Detector, ...] = (_ibans, _marked_phones, _tax_ids, _cards, _phones, _odd_groups, _named_phones, _ceps)


def detect(text: str, label: str = "") -> Sequence[Found]:
    """Every candidate, the surest kinds first. They may overlap, and one with no kind is only shaped like data."""
    return _detect(text, label) if may_have_shape(text) else ()


# The outputs of a run repeat.
@functools.lru_cache(maxsize=64)
def _detect(text: str, label: str) -> Sequence[Found]:
    if not text.isascii() and _ODD.search(text):
        text = text.translate(_ASCII)
    if "\\" in text:
        # In JSON text, the n of a line break is no part of the word after it.
        text = re.sub(r"\\[nrt]", " \n", text)
    # Each pattern is slow to rule out, and each of these tests is quick.
    long_word = max(map(len, text.split()), default=0) >= 12
    detectors: list[Detector] = [_keys] if long_word else []
    if "senha" in (lowered := f"{label} {text}".lower()) or "password" in lowered:
        detectors.insert(0, _passwords)
    if any(map(text.__contains__, _AT_CLUES)) and _AT.search(text):
        detectors.append(_emails)
    if long_word and text.count("-") >= 4:
        detectors.append(_pix_keys)
    if _ADDRESS_CLUE.search(text):
        detectors.append(_ip_addresses)
    numeric = _SEVEN_DIGITS.search(text)
    if numeric:
        detectors.insert(0, _formatted_cells)
    elif long_word and _MIXED_CNPJ.search(text):
        detectors += [_ibans, _tax_ids]
    elif not detectors:
        return ()
    labelled = Text(text, label)
    found = [item for detector in detectors for item in detector(labelled)]
    return found + _numbers(text, label) if numeric else found


def _numbers(text: str, label: str) -> list[Found]:
    text = _BETWEEN_PHONES.sub("|", _UTILITY_BILL.sub(lambda line: "\0" * len(line[0]), text))
    text, places = spaced_out(text, label)
    labelled = Text(text, label)
    found = [item for detector in _NUMERIC for item in detector(labelled)]
    if "cpf" in (lowered := f"{label} {text}".lower()) or "cnpj" in lowered:
        found += _mistyped_tax_ids(labelled)
    runs = labelled.codes(_RUN) if _LETTERED_CNPJ.search(text) else labelled.numbers(_RUN, 8)
    found += [_found("", match, re.sub(r"\W", "", match[0])) for match in runs]
    if places is None:
        return found
    return [item._replace(start=places[item.start], end=places[item.end - 1] + 1) for item in found]
