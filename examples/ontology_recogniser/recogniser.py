"""Find concepts with the dictionary, the network, or both."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import islice

import torch

from .dictionary import Dictionary
from .matching import dictionary_mentions
from .mentions import Mention, drop_fragments, resolve
from .network import Network, tabulate
from .ontology import Ontology
from .settings import LONGEST_NGRAM
from .tokens import Phrase, clauses, ngrams
from .word_vectors import WordVectors

_NGRAMS_A_BATCH = 1024
_ROWS_IN_CACHE = 128  # phrases whose scores fit the processor's cache together
_LOWEST_CONFIDENCE = 0.05
_TRUST_IN_NETWORK = 0.65
_TRUST_IN_ONE_WORD = 0.4  # a lone word that the dictionary lacks is mostly a part of some name


class Method(StrEnum):
    """Which parts of the recogniser have a say."""

    DICTIONARY = "dictionary"
    NETWORK = "network"
    COMBINED = "combined"


class Recogniser:
    """A trained network beside the dictionary of its ontology."""

    def __init__(
        self, ontology: Ontology, network: Network, word_vectors: WordVectors, threshold: float
    ) -> None:
        self.ontology, self.network, self.word_vectors = ontology, network.eval(), word_vectors
        self.threshold = threshold
        self.dictionary = Dictionary(ontology)
        with torch.no_grad():
            self.embeddings = network.embeddings()

    def find(self, text: str, *, nested: bool = True) -> list[Mention]:
        """The text's mentions, in reading order."""
        return resolve(self.candidates(text)[Method.COMBINED], self.threshold, nested=nested)

    def candidates(self, text: str) -> dict[Method, list[Mention]]:
        """What each method sees, before any threshold is applied or overlap resolved."""
        looked_up = dictionary_mentions(text, self.dictionary)
        predicted = list(self._predict(text))
        seen = {
            Method.DICTIONARY: looked_up,
            Method.NETWORK: predicted,
            Method.COMBINED: combine(text, looked_up, predicted),
        }
        return {method: drop_fragments(found, self.ontology) for method, found in seen.items()}

    def _predict(self, text: str) -> Iterator[Mention]:
        spans = (span for clause in clauses(text) for span in ngrams(clause, LONGEST_NGRAM))
        while batch := list(islice(spans, _NGRAMS_A_BATCH)):
            phrases = [tuple(token.word for token in span) for span in batch]
            guesses = self._guess(list(dict.fromkeys(phrases)))
            for span, phrase in zip(batch, phrases, strict=True):
                if guess := guesses.get(phrase):
                    yield Mention(span[0].start, span[-1].end, *guess)

    @torch.no_grad()
    def _guess(self, phrases: list[Phrase]) -> dict[Phrase, tuple[int, float]]:
        """The likeliest concept and its probability, for each phrase that may name one."""
        encoded = self.network(*tabulate(phrases, self.word_vectors, self.embeddings.device))
        guesses = {}
        for start in range(0, len(phrases), _ROWS_IN_CACHE):
            scores = encoded[start : start + _ROWS_IN_CACHE] @ self.embeddings.T
            chances = scores.softmax(dim=1)[:, :-1].cpu().numpy()
            for row, concept in enumerate(chances.argmax(axis=1).tolist()):  # quicker than torch's
                if (chance := float(chances[row, concept])) >= _LOWEST_CONFIDENCE:
                    guesses[phrases[start + row]] = concept, chance
        return guesses


def combine(text: str, looked_up: list[Mention], predicted: list[Mention]) -> list[Mention]:
    """Add up the evidence where both agree; where they differ on a span, the dictionary wins."""
    guesses = {(mention.start, mention.end): mention for mention in predicted}
    combined = []
    for mention in looked_up:
        guess = guesses.pop((mention.start, mention.end), None)
        support = guess.confidence if guess and guess.concept == mention.concept else 0
        confidence = 1 - (1 - mention.confidence) * (1 - _TRUST_IN_NETWORK * support)
        combined.append(mention._replace(confidence=confidence))
    for guess in guesses.values():
        is_one_word = text[guess.start : guess.end].isalnum()
        trust = _TRUST_IN_ONE_WORD if is_one_word else _TRUST_IN_NETWORK
        combined.append(guess._replace(confidence=trust * guess.confidence))
    return combined
