"""Draw each epoch's phrases from the ontology: names, rewordings of them, and non-names."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile

from ..dictionary.lookup import Dictionary
from ..dictionary.swaps import NOTHING
from ..files import InputError
from ..text.tokens import BREAKS, FILLERS, FUNCTION_WORDS, Phrase, clauses
from ..text.word_forms import is_classical, singular, stem

_FEWEST_NAMES_AN_EPOCH = 2000
# How often an epoch shows a name of one, two, ... words: texts mostly use the short ones.
_SHOWINGS = (3, 1.7, 1, 1, 0.7, 0.5)
# The chances of each change to a word.
_FILLER_DROPPED = 0.3
_OTHER_FORM = 0.25
_SWAPPED = 0.15
_PROSE_LENGTHS = (1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7)


class TrainingData:
    """An endless supply of labelled phrases. It draws from the `random` module."""

    def __init__(
        self,
        dictionaries: Sequence[Dictionary],
        prose: Sequence[str],
        common_words: Sequence[str],
        none: int,
    ) -> None:
        self._dictionaries, self._none = dictionaries, none
        self._swaps = {word: swaps for it in dictionaries[::-1] for word, swaps in it.swaps.items()}
        self.names = list(dict.fromkeys(name for it in dictionaries for name in it.names))
        if not self.names:
            raise InputError("No concept has a name made of words. Choose another file or root.")
        self.names *= math.ceil(_FEWEST_NAMES_AN_EPOCH / len(self.names))
        self._prose = [
            tuple(token.word for token in clause) for text in prose for clause in clauses(text)
        ] or [(word,) for word in common_words]
        self._name_words = sorted({word for name, _ in self.names for word in name})
        words = {*self._name_words, *common_words, *FUNCTION_WORDS}
        self.vocabulary = sorted(words.union(*self._prose))

        self._derivations: dict[str, list[str]] = defaultdict(list)
        self._inflections: dict[str, list[str]] = defaultdict(list)
        for word in self.vocabulary:
            self._derivations[stem(word)].append(word)
            self._inflections[singular(word)].append(word)

    def epoch(self) -> list[tuple[Phrase, int]]:
        """Every name, reworded at random, among fresh phrases of the class "none"."""
        examples = [
            (self._reword(name), concept)
            for name, concept in self.names
            for _ in range(int(_SHOWINGS[min(len(name), len(_SHOWINGS)) - 1] + random.random()))
        ]
        non_names: dict[Callable[[], Phrase], float] = {  # how many to draw for each name
            self._from_prose: 0.3,
            self._part_of_a_name: 0.25,
            self._word_of_a_name: 0.2,
            self._unrelated_words: 0.1,
            self._spoilt_name: 0.1,
            self._name_in_context: 0.05,
        }
        for draw, share in non_names.items():
            for _ in range(int(share * len(self.names))):
                phrase = _trim(draw())
                if phrase and not any(it.look_up(phrase) for it in self._dictionaries):
                    examples.append((phrase, self._none))
        random.shuffle(examples)
        return examples

    def _reword(self, name: Phrase) -> Phrase:
        if len(name) == 1:
            return (self._other_form_alone(name[0]),) if random.random() < 2 * _OTHER_FORM else name
        words = [self._replace(word) for word in name]
        kept = [word for word in words if word != NOTHING]
        return tuple(kept) if len(kept) > 1 else name

    def _other_form_alone(self, word: str) -> str:
        derivations = filter(is_classical, self._derivations[stem(word)])
        return random.choice([*self._inflections[singular(word)], *derivations])

    def _replace(self, word: str) -> str:
        """The word itself, another form of it, a word that can stand for it, or nothing."""
        draw = random.random()
        if word in FILLERS:
            return NOTHING if draw < _FILLER_DROPPED else word
        if draw < _OTHER_FORM:
            return random.choice(self._derivations[stem(word)])
        if draw < _OTHER_FORM + _SWAPPED and (swaps := self._swaps.get(stem(word))):
            other, trust = random.choice(list(swaps.items()))
            if random.random() < trust:
                return random.choice(self._derivations.get(other, [NOTHING]))
        return word

    def _from_prose(self) -> Phrase:
        return _window(random.choice(self._prose), random.choice(_PROSE_LENGTHS))

    def _part_of_a_name(self) -> Phrase:
        name, _ = random.choice(self.names)
        return _window(name, random.randint(1, max(1, len(name) - 1)))

    def _word_of_a_name(self) -> Phrase:
        return (random.choice(self._name_words),)

    def _unrelated_words(self) -> Phrase:
        return tuple(random.choices(self.vocabulary, k=random.choice((1, 1, 2, 3))))

    def _spoilt_name(self) -> Phrase:
        name, _ = random.choice(self.names)
        at = random.randrange(len(name))
        stranger = random.choice(random.choice([self.vocabulary, random.choice(self._prose)]))
        if name[at] in FUNCTION_WORDS or stranger in FUNCTION_WORDS:
            return ()
        return (*name[:at], stranger, *name[at + 1 :])

    def _name_in_context(self) -> Phrase:
        parts = [random.choice(self.names)[0], _trim(self._from_prose()[:3])]
        random.shuffle(parts)
        link = random.choice([(), (), ("and",), ("with",), ("of",), ("in",)])
        return parts[0] + link + parts[1]


def _window(words: Phrase, length: int) -> Phrase:
    start = random.randint(0, max(0, len(words) - length))
    return words[start : start + length]


def _trim(words: Phrase) -> Phrase:
    """Shape a phrase like the n-grams that recognition scores."""
    words = tuple(takewhile(lambda word: word not in BREAKS, words))
    content = [at for at, word in enumerate(words) if word not in FUNCTION_WORDS]
    return words[content[0] : content[-1] + 1] if content else ()
