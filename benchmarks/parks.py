"""Names found from a list, beside regular expressions: brands, then parks. Quality is F1."""

import json
import lzma
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.harness import (
    Report,
    Result,
    data_path,
    isolated,
    peak_mb,
    race,
    timed_for_a_second,
)

Offsets = list[tuple[int, int]]
Marked = tuple[list[str], list[Offsets]]

GENERIC = (
    "the national park",
    "a state park",
    "the park",
    "several national monuments",
    "a national historic site",
    "the state recreation area",
    "state parks and forests",
    "the National Park Service",
    "a State Park",
    "National Parks",
)
# A sentence with a real name of this kind is left out, since nobody has marked it.
UNMARKED = re.compile(r"(National|State) (Park|Forest|Monument|Histor|Memorial|Recreation|Battle)")
ROUNDS = 4  # how many sentences each held-out name is set into


def park_names(split: str) -> list[str]:
    """Return 60% of the names for "train", and 20% each for "dev" and "test"."""
    files = (data_path(f"parks/{kind}.txt") for kind in ("national", "state"))
    names = sorted({name for file in files for name in file.read_text("utf-8").splitlines()})
    random.Random(0).shuffle(names)
    parts = {"train": (0, 1, 2), "dev": (3,), "test": (4,)}[split]
    return [name for number, name in enumerate(names) if number % 5 in parts]


def sentences(split: str) -> list[str]:
    """Return the sentences of a split of WikiText-2 that have no word replaced by ``<unk>``."""
    from sklm.datasets import fetch_wikitext2

    lines = map(str.strip, fetch_wikitext2(split).data)
    parts = (part for line in lines for part in line.replace(" . ", " .\n").split("\n"))
    whole = (part for part in parts if part.endswith(" .") and "<unk>" not in part)
    return [re.sub(r" @(.)@ ", r"\1", part) for part in whole if part.count(" ") >= 5]


def marked_texts(names: list[str], plain: list[str], apart: bool) -> Marked:
    """Put a name or a generic mention, or both, before random words of some sentences.

    With ``apart``, nothing is put against a capitalised word other than a sentence's first. There
    a reader could not tell where the name begins either: "Long Tan Elijah Clark State Park".
    """
    rng, names = random.Random(0), names * ROUNDS
    pool = [sentence for sentence in plain if not UNMARKED.search(sentence)]
    texts, spans = [], []
    for number, sentence in enumerate(rng.sample(pool, 2 * len(names))):
        words, name = sentence.split(), names[number] if number < len(names) else None
        if name is None or number % 2:
            words.insert(rng.choice(_gaps(words, apart)), rng.choice(GENERIC))
        own = []
        if name is not None:
            position = rng.choice(_gaps(words, apart))
            start = sum(len(word) + 1 for word in words[:position])
            words.insert(position, name)
            own.append((start, start + len(name)))
        texts.append(" ".join(words))
        spans.append(own)
    return texts, spans


def _gaps(words: list[str], apart: bool) -> list[int]:
    plain = [True, *(not (apart and re.search(r"[A-Z]", word)) for word in words[1:])]
    return [0, *(i for i in range(1, len(words)) if plain[i - 1] and plain[i])]


def any_of(strings: Iterable[str]) -> str:
    """Return a pattern for any of some strings, with their common prefixes factored out."""
    rests = defaultdict(list)
    for string in sorted(set(strings)):
        rests[string[:1]].append(string[1:])
    optional = "?" if rests.pop("", None) else ""
    branches = [re.escape(first) + any_of(own) for first, own in rests.items()]
    return f"(?:{'|'.join(branches)}){optional}" if optional or branches[1:] else "".join(branches)


def park_finder(names: list[str], background: list[str]) -> Callable[[str], Offsets]:
    """Match capitalised words, and the small words between them, up to a designation.

    The designations come from the listed names. A match does not begin with one of the background's
    1,000 commonest words, unless a listed name has that word. The form of the expression and its
    numbers were chosen among 108 variants on the development split.
    """
    counts = Counter(word for sentence in background for word in sentence.split() if word.islower())
    common = {word.capitalize() for word, _ in counts.most_common(1000)}
    common -= {word for name in names for word in name.split()} - {"The"}
    endings = {found[1] for name in names if (found := re.search(" ((National|State) .*)", name))}
    last_words = Counter(name.split()[-1] for name in names)
    usual = any_of(word for word, count in last_words.items() if count >= 3 and word != "Parks")
    word, link = r"(?:St\.|Mt\.|(?:[A-Z]\.)+|[A-Z][\w'’-]*)", "(?:(?:of|the|and|de|del|la|&|-) )"
    pattern = re.compile(
        rf"\b(?=[A-Z])(?!{any_of(common | {'National', 'State'})} )"
        rf"{word} (?:{link}?{word} ){{0,3}}?"
        rf"(?:{any_of(endings - {'National Parks'})}|(?:National|State) (?:{word} ){{0,2}}{usual}"
        r"|(?:Park|Memorial)(?! [A-Z]))\b"
    )

    def find(text: str) -> Offsets:
        # A search for a fixed string is much faster, and rules out most texts.
        if "National" in text or "State" in text or "Park" in text or "Memorial" in text:
            return [match.span() for match in pattern.finditer(text)]
        return []

    return find


def f1(true: list[Offsets], found: list[Offsets]) -> float:
    right = sum(len(set(a) & set(b)) for a, b in zip(true, found, strict=True))
    return 2 * right / sum(map(len, true + found))


def offsets(found: Any) -> list[Offsets]:
    """Return the starts and ends of a spotter's spans, or those of an expression as they are."""
    return [[span if len(span) == 2 else (span.start, span.end) for span in row] for row in found]


def measure(find: Callable[[list[str]], Any], tasks: list[Marked]) -> Result:
    """Time each task. Neither contestant remembers anything from one call to the next."""
    results = []
    for X, y in tasks:
        seconds, found = timed_for_a_second(partial(find, X))
        results.append(Result(seconds, f1(y, offsets(found)), peak_mb=peak_mb()))
    return replace(results[0], extra={"apart": results[1]})


def regex_spots(names: list[str], background: list[str], tasks: list[Marked]) -> Result:
    find = park_finder(names, background)
    return measure(lambda X: list(map(find, X)), tasks)


def brand_texts(split: str) -> Marked:
    """Return the Reddit comments of Explosion's fashion-brands data, and the brands in them."""
    with lzma.open(data_path(f"fashion-brands/{split}.jsonl.xz"), "rt", encoding="utf-8") as file:
        records = [record for record in map(json.loads, file) if record["answer"] == "accept"]
    spans = [[(span["start"], span["end"]) for span in each.get("spans", ())] for each in records]
    return [each["text"] for each in records], spans


def brand_names() -> list[str]:
    """Return the list of 100 brands that comes with that data. It is in lower case."""
    lines = data_path("fashion-brands/patterns.jsonl").read_text("utf-8").splitlines()
    patterns = (json.loads(line)["pattern"] for line in lines)
    return [" ".join(token["lower"] for token in pattern) for pattern in patterns]


def regex_brands() -> Result:
    (X, y), pattern = brand_texts("test"), re.compile(rf"\b{any_of(brand_names())}(?!\w)")
    seconds, found = timed_for_a_second(
        lambda: [[m.span() for m in pattern.finditer(x.lower())] for x in X]
    )
    return Result(seconds, f1(y, found))


def sklm_brands() -> Result:
    from sklm import EntitySpotter, Tokenizer

    spotter = EntitySpotter(tokenizer=Tokenizer(casefold=True))
    spotter.fit(brand_names(), brand_texts("train")[0])
    X, y = brand_texts("test")
    seconds, found = timed_for_a_second(lambda: spotter.predict(X))
    return Result(seconds, f1(y, offsets(found)))


def chain(names: list[str]) -> Any:
    from sklm import ChainHMM

    return ChainHMM().fit(names)


def three_states(names: list[str]) -> Any:
    """Tag the last word as the kind, and those from "National" or "State" on as the owner."""
    from sklm import HMMTagger, Tokenizer

    X, y = Tokenizer().transform(names), []
    for words in X:
        owner = next((i for i, word in enumerate(words) if word in ("National", "State")), None)
        n_own = min(len(words) - 1, len(words) if owner is None else owner)
        y.append(["name"] * n_own + ["owner"] * (len(words) - 1 - n_own) + ["kind"])
    return HMMTagger().fit(X, y)


def markov(names: list[str]) -> Any:
    from sklm import MarkovLanguageModel

    return MarkovLanguageModel().fit(names)


def sklm_spots(
    names: list[str],
    background: list[str] | None,
    tasks: list[Marked],
    model: Callable[[list[str]], Any] | None = None,
) -> Result:
    from sklm import EntitySpotter

    spotter = EntitySpotter(model and model(names)).fit(names, background)
    return measure(spotter.predict, tasks)


def main(split: str = "test") -> None:
    """Run the benchmark. Tune with ``split="dev"``."""
    report, names, background = Report(__doc__), park_names("train"), sentences("train")
    held_out, plain = park_names(split), sentences(split)
    tasks = [marked_texts(held_out, plain, apart) for apart in (False, True)]
    default = partial(sklm_spots, names, background, tasks)
    contestants = {
        "sklm, no background": partial(sklm_spots, names, None, tasks),
        "sklm, fitted chain HMM": partial(default, chain),
        "sklm, fitted three-state HMM": partial(default, three_states),
        "sklm, fitted trigram model": partial(default, markov),
    }
    theirs, own = race(regex_brands, sklm_brands)
    report.compare("brands", "regular expression", theirs, {"sklm": own})
    theirs, own = race(partial(regex_spots, names, background, tasks), default)
    ours = {"sklm": own} | {name: isolated(contestant) for name, contestant in contestants.items()}
    report.compare("parks anywhere", "regular expression", theirs, ours)
    report.at_least("spotting, speed / peer", theirs.seconds / own.seconds, 2)
    report.at_least("exact-span F1", ours["sklm"].quality, 0.85)
    report.at_least("F1 above the regular expression", ours["sklm"].quality - theirs.quality, 0)
    theirs, own = (each.extra["apart"] for each in (theirs, ours["sklm"]))
    report.compare("parks apart from capitals", "regular expression", theirs, {"sklm": own})
    report.show()
