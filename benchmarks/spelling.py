"""Spelling correction beside symspellpy and Hunspell. Quality is the share corrected, in %.

``python -m benchmarks.spelling`` prints the table of languages, which builds every lexicon.
"""

import csv
import re
import sys
import warnings
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks.harness import Report, Result, isolated, race, timed
from benchmarks.spelling_corpora import (
    Pairs,
    ewt_typos,
    flores,
    misspellings,
    russian_blogs,
    with_typos,
)

Edits = list[list[tuple[int, int, str]]]

LISTS = {"Wikipedia": ("wikipedia", 90), "TOEFL-Spell": ("toefl", 86)}
HUNSPELL = Path("/usr/share/hunspell")  # from Debian's hunspell-en-us and hunspell-ru
SHORT_TEXT = "Open 9-5, closed on Mondya!"
CONFIDENT = 0.95
_WORD = re.compile(r"(?<![\w'’])[A-Za-z]+(?![\w'’])")
_RUSSIAN_WORD = re.compile(r"[а-яё]+(?:-[а-яё]+)*", re.IGNORECASE)


def load_symspell() -> Callable[[str], str]:
    from symspellpy import SymSpell, Verbosity

    corrector = SymSpell(max_dictionary_edit_distance=2)
    corrector.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)
    return lambda word: corrector.lookup(word, Verbosity.TOP, include_unknown=True)[0].term


def lone_words(lists: dict[str, Pairs], correct: Callable[[list[str]], Any]) -> Result:
    """Correct each list in one batch."""
    results = {}
    for name, pairs in lists.items():
        seconds, found = timed(partial(correct, [wrong for wrong, _ in pairs]), 4)
        right = sum(word == pair[1] for word, pair in zip(found, pairs, strict=True))
        results[name] = seconds, 100 * right / len(pairs)
    return Result(sum(seconds for seconds, _ in results.values()), extra=results)


def symspell_words(lists: dict[str, Pairs]) -> Result:
    correct = load_symspell()
    return lone_words(lists, lambda words: list(map(correct, words)))


def sklm_words(lists: dict[str, Pairs]) -> Result:
    from sklm import SpellingCorrector

    return lone_words(lists, SpellingCorrector.pretrained("en").predict)


def evaluated(find: Callable[[list[str]], Edits]) -> Result:
    """Count the marked errors that are corrected, and the edits that touch none."""
    sentences = ewt_typos("dev")
    seconds, edits = timed(partial(find, [sentence["text"] for sentence in sentences]))
    corrected = alarms = 0
    for sentence, own in zip(sentences, edits, strict=True):
        errors = [(start, end, right.lower()) for start, end, _, right in sentence["errors"]]
        for start, end, replacement in own:
            corrected += (start, end, replacement.lower()) in errors
            alarms += not any(start < stop and first < end for first, stop, _ in errors)
    share = 100 * corrected / sum(len(sentence["errors"]) for sentence in sentences)
    return Result(seconds, share, {"corrected": corrected, "false alarms": alarms})


def word_by_word(correct: Callable[[str], str], word: re.Pattern[str], texts: list[str]) -> Edits:
    """Return the edits of a peer that corrects one word at a time, apart from letter case."""
    return [
        [
            (*match.span(), meant)
            for match in word.finditer(text)
            if (meant := correct(match[0])).lower() != match[0].lower()
        ]
        for text in texts
    ]


def sklm_edits(corrector: Any, texts: list[str]) -> Edits:
    return [[(e.start, e.end, e.replacement) for e in row] for row in corrector.edits(texts)]


def symspell_sentences() -> Result:
    correct = load_symspell()
    return evaluated(partial(word_by_word, lambda word: correct(word.lower()), _WORD))


def sklm_sentences(context: bool) -> Result:
    from sklm import SpellingCorrector

    return evaluated(partial(sklm_edits, SpellingCorrector.pretrained("en", context)))


def russian(find: Callable[[list[str]], Edits]) -> Result:
    """Count the edits that bring a sentence nearer to its correction, and those that do harm."""

    def errors(text: str, right: str) -> int:
        words = (re.findall(r"[\w-]+", each.lower().replace("ё", "е")) for each in (text, right))
        return Levenshtein.distance(*words)

    pairs = russian_blogs()
    seconds, edits = timed(partial(find, [text for text, _ in pairs]))
    gains = np.array(
        [
            errors(text, right) - errors(text[:start] + meant + text[end:], right)
            for (text, right), own in zip(pairs, edits, strict=True)
            for start, end, meant in own
        ]
    )
    counts = {"corrected": (gains > 0).sum(), "false alarms": (gains < 0).sum()}
    return Result(seconds, 100 * gains.clip(0).sum() / sum(errors(*p) for p in pairs), counts)


def hunspell_russian() -> Result:
    from hunspell import Hunspell

    checker = Hunspell("ru_RU", hunspell_data_dir=str(HUNSPELL))

    def correct(word: str) -> str:
        return word if checker.spell(word) else (*checker.suggest(word), word)[0]

    return russian(partial(word_by_word, correct, _RUSSIAN_WORD))


def symspell_russian() -> Result:
    """Give symspellpy the list that sklm starts from, since it has no Russian of its own."""
    from symspellpy import SymSpell, Verbosity
    from wordfreq import get_frequency_dict

    corrector = SymSpell(max_dictionary_edit_distance=2)
    for word, share in list(get_frequency_dict("ru").items())[:300_000]:
        corrector.create_dictionary_entry(word, round(1e10 * share))

    def correct(word: str) -> str:
        parts = word.lower().split("-")
        found = (corrector.lookup(part, Verbosity.TOP, include_unknown=True) for part in parts)
        return "-".join(each[0].term for each in found)

    return russian(partial(word_by_word, correct, _RUSSIAN_WORD))


def sklm_russian() -> Result:
    from sklm import SpellingCorrector

    return russian(partial(sklm_edits, SpellingCorrector.pretrained("ru")))


def language_row(language: str, sentences: list[str]) -> dict[str, Any]:
    """Count false alarms in correct sentences, and then put a typo into each, twice over."""
    from sklm import SpellingCorrector

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        corrector = SpellingCorrector.pretrained(language)
    n_alarms = sum(map(len, corrector.edits(sentences)))
    pairs = with_typos(sentences, 0) + with_typos(sentences, 1)
    edits = corrector.edits([text for text, _ in pairs])
    right, confident = np.array(
        [
            (text[: e.start] + e.replacement + text[e.end :] == meant, e.confidence > CONFIDENT)
            for (text, meant), own in zip(pairs, edits, strict=True)
            for e in own
        ]
    ).T
    return {
        "Language": language + "*" * bool(caught),
        "False alarms in 100 words": f"{100 * n_alarms / len(' '.join(sentences).split()):.2f}",
        "Typos corrected, %": f"{100 * right.sum() / len(pairs):.1f}",
        f"Right above {CONFIDENT}, %": f"{100 * right[confident].mean():.1f}",
    }


def languages() -> None:
    from sklm.correction._spelling.pretrained import SPELT_LANGUAGES

    sentences = flores()
    rows = [language_row(code, sentences[code]) for code in SPELT_LANGUAGES]
    table = csv.DictWriter(sys.stdout, rows[0], lineterminator="\n")
    table.writeheader()
    table.writerows(rows)
    _, alarms, corrected, _ = zip(*map(dict.values, rows), strict=True)
    report = Report("Languages")
    report.at_most("false alarms in 100 words, worst", max(map(float, alarms)), 0.3)
    report.at_least("typos corrected, mean %", np.mean(list(map(float, corrected))), 87)
    report.show()


def word_lists(report: Report) -> None:
    # They are loaded here, since importing sklm would add to the peer's memory.
    lists = {name: misspellings(source) for name, (source, _) in LISTS.items()}
    isolated(partial(sklm_words, lists))  # fills the cache
    theirs, ours = race(partial(symspell_words, lists), partial(sklm_words, lists), rounds=2)
    for name, (_, target) in LISTS.items():
        peer, own = (Result(*each.extra[name], peak_mb=each.peak_mb) for each in (theirs, ours))
        report.compare(f"lone words, {name}", "symspellpy", peer, {"sklm": own})
        report.at_least(f"{name}, % corrected", own.quality, target)
        report.at_least(f"{name}, speed / peer", peer.seconds / own.seconds, 8)


def right_words(report: Report) -> None:
    from sklm import SpellingCorrector

    corrector = SpellingCorrector.pretrained("en")
    report.at_most(
        "a short call, ms", 1e3 * timed(partial(corrector.predict, [SHORT_TEXT]), 200)[0], 0.3
    )
    words = re.findall(r"(?m)^[a-z]+(?=/|$)", (HUNSPELL / "en_US.dic").read_text("utf-8"))
    changed = np.not_equal(corrector.predict(words), np.array(words, object))
    report.at_most("headwords of en_US changed, %", 100 * changed.mean(), 0.5)


def main() -> None:
    report = Report("Spelling correction")
    word_lists(report)

    theirs = isolated(symspell_sentences)
    plain, ours = (isolated(partial(sklm_sentences, context)) for context in (False, True))
    report.compare("EWT dev", "symspellpy", theirs, {"sklm": plain, "sklm, context": ours})
    print(f"EWT dev: symspellpy {theirs.extra}, sklm {plain.extra}")
    report.at_least("EWT with context, corrected", ours.extra["corrected"], 95)
    report.at_most("EWT with context, false alarms", ours.extra["false alarms"], 50)

    if not all((HUNSPELL / name).exists() for name in ("en_US.dic", "ru_RU.dic")):
        print("For the rest, install Debian's hunspell-en-us and hunspell-ru.")
    else:
        right_words(report)
        ours = isolated(sklm_russian)
        for name, peer in {"Hunspell": hunspell_russian, "symspellpy": symspell_russian}.items():
            theirs = isolated(peer)
            report.compare("Russian blogs", name, theirs, {"sklm": ours})
            for kind, check in ("corrected", report.at_least), ("false alarms", report.at_most):
                check(f"Russian beside {name}, {kind}", ours.extra[kind], theirs.extra[kind])
    report.show()


if __name__ == "__main__":
    languages()
