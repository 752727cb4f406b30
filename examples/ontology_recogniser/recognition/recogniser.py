"""Find concepts with the dictionary, the network, or both."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from itertools import groupby, islice

import torch

from ..dictionary.lookup import dictionaries_of
from ..dictionary.matching import dictionary_mentions
from ..mentions import Mention, resolve
from ..networks.network import Network, tabulate
from ..networks.word_vectors import WordVectors
from ..ontology.graph import Ontology
from ..settings import LONGEST_NGRAM, Thresholds
from ..text.tokens import Phrase, Token, clauses, ngrams, words_of
from .guesses import Guesser
from .vocabulary import Vocabulary

_NGRAMS_A_BATCH = 1024
_LOWEST_CHANCE = 0.05
_TRUST_IN_NETWORK = 0.65
_TRUST_IN_ONE_WORD = 0.4  # a lone word that the dictionary lacks is mostly a part of some name

Floor = Callable[[list[Token]], float]  # the lowest probability that is of use for an n-gram


class Method(StrEnum):
    """Which parts of the recogniser have a say."""

    DICTIONARY = "dictionary"
    NETWORK = "network"
    COMBINED = "combined"


class Recogniser:
    """A trained network beside the dictionary of its ontology."""

    def __init__(
        self,
        ontology: Ontology,
        network: Network,
        word_vectors: WordVectors,
        thresholds: Thresholds,
    ) -> None:
        self.ontology, self.network, self.word_vectors = ontology, network.eval(), word_vectors
        self.thresholds = thresholds
        self.dictionaries = dictionaries_of(ontology)
        with torch.no_grad():
            self.embeddings = network.embeddings()
        self._guesser = Guesser(self.embeddings)
        met = [*word_vectors.cache, *word_vectors.common_words()]
        self._vocabulary = Vocabulary(self.dictionaries, met)

    def find(self, text: str, *, nested: bool = True) -> list[Mention]:
        """The combined method's mentions, in reading order.

        This is `resolve` on `candidates`, without the work on guesses that could not pass.
        """
        threshold = self.thresholds.nested if nested else self.thresholds.flat
        looked_up = dictionary_mentions(text, self.dictionaries)
        matched = {(mention.start, mention.end) for mention in looked_up}

        strange = {word for word in set(words_of(text)) if self._vocabulary.is_strange(word)}

        def floor(span: list[Token]) -> float:
            start, end = span[0].start, span[-1].end
            if any(token.word in strange for token in span):
                return 1  # one such word takes as long to encode as an abstract to read
            if (start, end) in matched:
                return _LOWEST_CHANCE
            return max(_LOWEST_CHANCE, threshold / _trust_in_guess(text[start:end]))

        combined = self._combine(text, looked_up, list(self._predict(text, floor)))
        return resolve(combined, self.ontology, threshold, nested=nested)

    def candidates(self, text: str) -> dict[Method, list[Mention]]:
        """What each method sees, before any threshold is applied or overlap resolved."""
        looked_up = dictionary_mentions(text, self.dictionaries)
        predicted = list(self._predict(text, lambda span: _LOWEST_CHANCE))
        return {
            Method.DICTIONARY: looked_up,
            Method.NETWORK: predicted,
            Method.COMBINED: self._combine(text, looked_up, predicted),
        }

    def _combine(
        self, text: str, looked_up: list[Mention], predicted: list[Mention]
    ) -> list[Mention]:
        def is_sound(guess: Mention) -> bool:
            words = words_of(text[guess.start : guess.end])
            return not any(map(self._vocabulary.is_strange, words)) and not any(
                # Max-pooling is blind to word order.
                it.directions.reverses(words, guess.concept)
                for it in self.dictionaries
            )

        return combine(text, looked_up, list(filter(is_sound, predicted)))

    def _predict(self, text: str, floor: Floor) -> Iterator[Mention]:
        """A guess for each n-gram whose best concept's probability reaches its floor."""
        spans = ((span, floor(span)) for span in self._ngrams(text))
        hopeful = ((span, lowest) for span, lowest in spans if lowest < 1)
        while batch := list(islice(hopeful, _NGRAMS_A_BATCH)):
            queries = [(tuple(token.word for token in span), lowest) for span, lowest in batch]
            guesses = self._guess(list(dict.fromkeys(queries)))
            for (span, _), query in zip(batch, queries, strict=True):
                if guess := guesses.get(query):
                    yield Mention(span[0].start, span[-1].end, *guess)

    def _ngrams(self, text: str) -> Iterator[list[Token]]:
        for clause in clauses(text):
            for is_code, run in groupby(
                clause, key=lambda it: self._vocabulary.is_stray_code(it.word)
            ):
                if not is_code:
                    yield from ngrams(list(run), LONGEST_NGRAM)

    @torch.no_grad()
    def _guess(
        self, queries: list[tuple[Phrase, float]]
    ) -> dict[tuple[Phrase, float], tuple[int, float]]:
        phrases, floors = zip(*queries, strict=True)
        encoded = self.network(*tabulate(phrases, self.word_vectors, self.embeddings.device))
        likely = self._guesser(encoded, torch.tensor(floors))
        return {queries[row]: guess for row, guess in likely.items()}


def combine(text: str, looked_up: list[Mention], predicted: list[Mention]) -> list[Mention]:
    """Add up the evidence where both agree; where they differ on a span, the dictionary wins."""
    guesses = {(mention.start, mention.end): mention for mention in predicted}
    combined = []
    for mention in looked_up:
        guess = guesses.get((mention.start, mention.end))
        support = guess.confidence if guess and guess.concept == mention.concept else 0
        confidence = 1 - (1 - mention.confidence) * (1 - _TRUST_IN_NETWORK * support)
        combined.append(mention._replace(confidence=confidence))
    matched = {(mention.start, mention.end) for mention in looked_up}
    for (start, end), guess in guesses.items():
        if (start, end) not in matched:
            trust = _trust_in_guess(text[start:end])
            combined.append(guess._replace(confidence=trust * guess.confidence))
    return combined


def _trust_in_guess(words: str) -> float:
    return _TRUST_IN_ONE_WORD if words.isalnum() else _TRUST_IN_NETWORK
