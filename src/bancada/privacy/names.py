"""People's names, in any letter case, by word lists and the words around them.

A popular first name is enough by itself. Any other word needs evidence: a word before it that announces a name, a
surname after it, or a capital in the middle of a sentence. A name then runs on over whatever may be a surname.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Set
from typing import NamedTuple

from bancada.privacy import name_context as context
from bancada.privacy.folding import letters
from bancada.privacy.found import NAME, Found
from bancada.privacy.word_lists import word_lists

MOST_WORDS = 8
_ANNOUNCING = context.TITLES | context.NAMING
_HINTING = context.GREETINGS | context.SIGN_OFFS | context.PEOPLE
_NO_PART = context.PARTICLES | context.NEVER | _ANNOUNCING | _HINTING
_NEVER_FIRST = context.NEVER | context.PARTICLES | context.NAMING | context.PLACES
_NO_SURNAME = _HINTING - {"filho", "neto", "sobrinho"}
# "Maria das Graças", "José dos Anjos".
_AFTER_PARTICLE = frozenset({"gracas", "dores", "anjos", "deus", "jesus", "carmo", "socorro", "rosario", "prazeres"})
_ONE_LETTER_WORDS = frozenset("aeiouqny")
_WORD = re.compile(r"\S+")
_WITHIN_NAME = re.compile(r"[ \u00a0]{1,2}|[-'’]")
_AFTER_CUE = re.compile(r"""[\s,:=*"'’“(\-–—]{1,6}""")
_AFTER_ABBREVIATION = re.compile(r"[.ªa]?[\s,:]{0,4}")
_CODE_BEFORE = re.compile(r"(?:[\d_@#$]|\w\.|://)\Z")
_CODE_AFTER = re.compile(r"[\d_@]|\.(?:com|py|js|net|org)\b|\(\)|::")
_CLAUSE_END = re.compile(r"""[ "”]*(?:[,.;:!?)\n(\d-]|\Z)""")
_SENTENCE_START = re.compile(r"""(?:\A|[.!?:\n|>*#-])[\s"'“(]*\Z""")
_CONTACT = re.compile(r"[ ,:<(-]{1,4}(?:(?i:cpf|rg)\b|\+?\d{0,2}\)? ?\d{4,5}-\d{4}\b|[\w.]{1,40}@\w)")
_TEXT_END = re.compile(r"[\s.!]*\Z")


@functools.cache
def ordinary_words() -> set[str]:
    """The words that start no name and announce none. Most sentences have no other, which is quick to test."""
    lists = word_lists()
    words = set(lists.common)
    words.update(_HINTING)
    words.difference_update(lists.given_names, lists.surnames - lists.everyday, _ANNOUNCING)
    return words


class Names(NamedTuple):
    found: list[Found]
    # The words that would be names too if they came to be known as parts of one.
    doubtful: list[str]


def find_names(text: str, words: list[str], known_parts: Set[str] = frozenset()) -> Names:
    """The names in a text, in order.

    Args:
        text: The text, with no combining accent.
        words: Its words, as `letters(text).split()` gives them.
        known_parts: The words of names that were found elsewhere.
    """
    ordinary = ordinary_words()
    if ordinary.issuperset(words):
        return NO_NAMES
    places = [place for place, word in enumerate(words) if word not in ordinary]
    return _Words(text, words, known_parts).names(places)


# What a text of only ordinary words gives.
NO_NAMES = Names([], [])


def is_found_by_parts(name: str) -> bool:
    """Whether `find_names` finds this name again in any letter case, once its parts are known."""
    return word_lists().common.isdisjoint(set(name.split()) - context.PARTICLES)


def parts_of(name: str) -> list[str]:
    """The words of a name that give it away by themselves."""
    ordinary = ordinary_words()
    return [word for word in letters(name).split() if len(word) > 2 and word not in ordinary and word not in _NO_PART]


class _Words:
    """A text as its words. A word is named by its place among them."""

    def __init__(self, text: str, words: list[str], known_parts: Set[str]) -> None:
        self.text, self.words, self.known_parts = text, words, known_parts
        self.lists = word_lists()
        self.spans = [match.span() for match in _WORD.finditer(letters(text))]

    def names(self, places: list[int]) -> Names:
        """The names that start at these places, or just after a word there that announces one."""
        words = self.words
        announced = [place + step for place in places if words[place] in _ANNOUNCING for step in (1, 2, 3)]
        names = Names([], [])
        free_from = 0
        for first in sorted({*places, *announced}) if announced else places:
            if not free_from <= first < len(words):
                continue
            if not self._starts_name(first):
                if words[first] not in self.known_parts:
                    names.doubtful.append(words[first])
                continue
            last = self._last_of_name(first)
            free_from = last + 1
            if first == last and words[first] not in self.known_parts and self._ends_other_name(first):
                names.doubtful.append(words[first])
            elif not self._is_place(first):
                start, end = self.spans[first][0], self.spans[last][1]
                names.found.append(Found(NAME, start, end, " ".join(words[first:free_from])))
        return names

    def _starts_name(self, place: int) -> bool:
        word, lists = self.words[place], self.lists
        if len(word) < 2:
            # An initial: "Mr T. Whitaker".
            return place > 0 and self.words[place - 1] in context.TITLES and self._is_initial(place, False)
        if word in _NEVER_FIRST:
            return False
        is_common = word in lists.common
        if word in lists.first_names or (word in self.known_parts and not is_common):
            return not self._is_in_code(place)
        cue = self._cue(place)
        next_word = self.words[place + 1] if place + 1 < len(self.words) else ""
        # Most words that get here are neither announced, nor in capitals, nor before a surname.
        if not (cue is not None or self._has_capital(place) or word in lists.given_names or self._is_sure(next_word)):
            return False
        if self._is_in_code(place):
            return False
        if cue is not None and self._follows(cue, place) and self._fits_cue(place, cue):
            return True
        return self._stands_as_name(place)

    def _cue(self, place: int) -> int | None:
        """The place of the word before this one that announces a name, or hints at one."""
        for before in range(place - 1, max(-1, place - 5), -1):
            word = self.words[before]
            if word in _ANNOUNCING or word in _HINTING:
                return before
            if word not in context.LINKS:
                break
        return None

    def _follows(self, cue: int, place: int) -> bool:
        """Whether no sentence ends between the two."""
        word = self.words[cue]
        if word in context.TITLES or word in context.SIGN_OFFS:
            gap = self._gap(cue)
            return place == cue + 1 and bool(_AFTER_ABBREVIATION.fullmatch(gap) or _AFTER_CUE.fullmatch(gap))
        return all(_AFTER_CUE.fullmatch(self._gap(before)) for before in range(cue, place))

    def _fits_cue(self, place: int, cue: int) -> bool:
        word, cue_word, lists = self.words[place], self.words[cue], self.lists
        is_common, has_capital = word in lists.common, self._has_capital(place)
        is_listed = word in lists.given_names or word in lists.surnames or word in self.known_parts
        if word in context.LINKS or (word in _HINTING and not has_capital):
            return False
        if cue_word in _ANNOUNCING:
            is_own = cue_word in context.TITLES or cue_word == "chamo" or self.words[cue - 1 : cue] in (["meu"], ["my"])
            is_stated = cue_word in context.TITLES or cue_word == "chamo" or place > cue + 1 or ":" in self._gap(cue)
            if not is_common:
                return is_listed or has_capital or (is_stated and len(word) > 2)
            if has_capital and (is_listed or (is_own and is_stated)):
                return True
        elif not is_common:
            # A greeting is as often for a shop as for a person.
            return is_listed or (has_capital and cue_word not in context.GREETINGS)
        if word not in lists.given_names:
            return has_capital and is_listed and word not in lists.everyday
        if has_capital:
            return not (cue_word in context.GREETINGS and word in lists.everyday and not self._ends_clause(place))
        is_introduced = cue_word not in context.PEOPLE or self.words[place - 1] in ("o", "a")
        return is_introduced and (self._ends_clause(place) or self._last_of_name(place) > place)

    def _stands_as_name(self, place: int) -> bool:
        """Whether the word starts a name with nothing to announce it."""
        word, lists = self.words[place], self.lists
        is_common, is_given, has_capital = word in lists.common, word in lists.given_names, self._has_capital(place)
        start, end = self.spans[place]
        if word in self.known_parts and has_capital and not self._starts_sentence(place):
            return True
        if (is_common and not is_given) or word in _HINTING:
            return False
        rest = range(place + 1, self._last_of_name(place) + 1)
        has_surname = any(self._is_sure(self.words[later]) for later in rest[:2])
        if has_surname and has_capital:
            return True
        if has_surname and not self._has_capital(rest[-1]):
            is_possible = word not in lists.everyday or len(rest) > 1
            if is_possible and (is_given or len(word) > 3):
                return True
        if (is_given or has_capital) and _CONTACT.match(self.text, self.spans[rest[-1]][1] if rest else end):
            return not is_common or bool(rest) or self._starts_sentence(place)
        if not (is_given and has_capital):
            return False
        if rest and self._has_capital(rest[-1]):
            last = self.words[rest[-1]]
            return not is_common or last in lists.surnames or last not in lists.common
        if self._starts_sentence(place):
            is_signature = place > 2 and bool(_TEXT_END.match(self.text, end)) and ":" not in self._gap(place - 1)
            return is_signature or (not is_common and self.text.startswith(",", end))
        return not is_common and len(word) > 3 and start > 0

    def _last_of_name(self, first: int) -> int:
        last = place = first
        in_capitals = self._has_capital(first)
        while place + 1 < min(len(self.words), first + MOST_WORDS):
            gap = self._gap(place)
            is_initial = len(self.words[place]) == 1
            if not (_WITHIN_NAME.fullmatch(gap) or (is_initial and gap in (".", ". "))):
                break
            place += 1
            word = self.words[place]
            if word in context.PARTICLES or (len(word) == 1 and self._is_initial(place, in_capitals)):
                continue
            if not self._continues_name(place, in_capitals):
                break
            last = place
        return last

    def _continues_name(self, place: int, in_capitals: bool) -> bool:
        word, lists = self.words[place], self.lists
        if len(word) < 2 or word in context.NEVER or self._is_in_code(place):
            return False
        if self.text.startswith(":", self.spans[place][1]) and (word in lists.everyday or word in context.FIELDS):
            # The next field of a form: "Ana Souza Telefone: ...".
            return False
        if self._is_sure(word):
            return True
        is_listed = word in lists.surnames or word in lists.given_names
        after_particle = self.words[place - 1] in context.PARTICLES
        if self._has_capital(place):
            if after_particle:
                return is_listed or word not in lists.common or word in _AFTER_PARTICLE
            return is_listed or word not in lists.everyday
        if in_capitals:
            # Someone who gives the first name a capital gives the surname one too.
            return False
        if self.text[slice(*self.spans[place])].isupper() and word not in lists.everyday and self._ends_field(place):
            return True
        if word not in lists.common:
            return len(word) > 2 and (is_listed or self._ends_clause(place) or self._is_sure_next(place))
        return (after_particle and word in _AFTER_PARTICLE) or (is_listed and word not in _NO_SURNAME)

    def _ends_field(self, place: int) -> bool:
        return self._ends_clause(place) or not context.FIELDS.isdisjoint(self.words[place + 1 : place + 2])

    def _is_sure_next(self, place: int) -> bool:
        return any(map(self._is_sure, self.words[place + 1 : place + 2]))

    def _is_sure(self, word: str) -> bool:
        """Whether the word is a name and hardly anything else."""
        lists = self.lists
        return word in lists.first_names or (word in lists.surnames and word not in lists.common)

    def _is_place(self, first: int) -> bool:
        if tuple(self.words[first : first + 2]) in context.PLACE_NAMES:
            return True
        if self.words[max(0, first - 2) : first] == ["nossa", "senhora"]:
            return True
        if first == 0 or self.words[first - 1] not in context.PLACES:
            return False
        # "Av. Paulo Faccini", but not "fui à loja. Paulo me atendeu".
        is_abbreviation = self.words[first - 1] in ("av", "st", "sto", "sta")
        return self._gap(first - 1) == " " or (is_abbreviation and self._gap(first - 1) == ". ")

    def _ends_other_name(self, place: int) -> bool:
        """Whether the word is the end of a thing's name, as in "tocar Pink Floyd" or "no Residencial Mariana"."""
        if place == 0 or self._gap(place - 1) != " " or self._cue(place) is not None:
            return False
        before, lists = self.words[place - 1], self.lists
        is_thing = before in lists.common and before not in lists.everyday and before not in lists.given_names
        if not (is_thing and self._has_capital(place - 1)):
            return False
        # A sentence's first word has a capital anyway: "Procuro Mariana".
        word = self.words[place]
        return not self._starts_sentence(place - 1) or (word in lists.surnames and word not in lists.first_names)

    def _is_initial(self, place: int, in_capitals: bool) -> bool:
        start, end = self.spans[place]
        if self.text.startswith((".", "'", "’"), end) or (in_capitals and self.text[start].isupper()):
            return True
        return self._gap(place - 1).isspace() and self._precedes_surname(place)

    def _precedes_surname(self, place: int) -> bool:
        """Whether a lone letter is an initial by what follows it, as in "LUIZ C BARBOSA" or "maria a da silva"."""
        lists = self.lists
        following = self.words[place + 1 : place + 4]
        word = next((word for word in following if len(word) > 1 and word not in context.PARTICLES), "")
        if self.words[place] in _ONE_LETTER_WORDS:
            return self._is_sure(word) and word not in lists.first_names
        return word not in lists.common or (word in lists.surnames and word not in lists.everyday)

    def _is_in_code(self, place: int) -> bool:
        start, end = self.spans[place]
        if _CODE_AFTER.match(self.text, end):
            return True
        before = _CODE_BEFORE.search(self.text, max(0, start - 3), start)
        # "Sr.Paulo" and "obrigada.Maria" only lack a space.
        return bool(before) and not (self.text[start - 1] == "." and self.text[start].isupper())

    def _has_capital(self, place: int) -> bool:
        """Whether it is written as names are. A word all in capitals tells as little as one in lower case."""
        start, end = self.spans[place]
        return self.text[start].isupper() and not self.text[start:end].isupper()

    def _starts_sentence(self, place: int) -> bool:
        start = self.spans[place][0]
        return place == 0 or bool(_SENTENCE_START.search(self.text, max(1, start - 8), start))

    def _ends_clause(self, place: int) -> bool:
        return bool(_CLAUSE_END.match(self.text, self.spans[place][1]))

    def _gap(self, place: int) -> str:
        """What stands between this word and the next."""
        return self.text[self.spans[place][1] : self.spans[place + 1][0]]
