"""Making the trace of a call that has its outcome."""

import asyncio
import logging
from contextlib import suppress
from time import perf_counter
from typing import Any

from great_ai.errors import ArgumentValidationError
from great_ai.prediction.call import Call, Outcome
from great_ai.prediction.signature import Signature
from great_ai.tracing.documents import Document, Record, bounded_record, new_document
from great_ai.tracing.trace import CACHED, ONLINE
from great_ai.values.snapshot import snapshot

logger = logging.getLogger("great_ai")


class TraceBuilder:
    def __init__(self, signature: Signature, has_secrets: bool) -> None:
        self._name, self._parameters = signature.name, signature.required
        self._has_secrets = has_secrets

    def document(self, call: Call, outcome: Outcome) -> Document:
        """The call's whole trace. A failure is logged here, once."""
        milliseconds = outcome.milliseconds or (perf_counter() - call.began) * 1000
        tags = [self._name, ONLINE, call.context.environment]
        return new_document(
            call.trace_id,
            call.created,
            milliseconds=round(milliseconds, 4),
            logged_values=_logged(call, outcome),
            models=outcome.models,
            exception=None if outcome.error is None else self._report(call, outcome),
            encoded_output=outcome.encoded_output,
            tags=[*tags, CACHED] if outcome.is_cached else tags,
            parameters=self._parameters,
        )

    def error_text(self, outcome: Outcome) -> str:
        """The failure as a trace holds it: by its type alone, where it could quote a secret."""
        error = outcome.error
        # Monitoring tells a stored refusal from a failure by this name, whatever its subclass.
        is_refused = outcome.is_refusal and isinstance(error, ArgumentValidationError)
        name = (ArgumentValidationError if is_refused else type(error)).__name__
        with suppress(Exception):  # its `__str__` may raise too
            if not self._is_secret(outcome) and (message := str(error)):
                return f"{name}: {message}"
        return name

    def _is_secret(self, outcome: Outcome) -> bool:
        return self._has_secrets or outcome.has_secrets

    def _report(self, call: Call, outcome: Outcome) -> str:
        error, text = outcome.error, self.error_text(outcome)
        if outcome.is_refusal or isinstance(error, asyncio.CancelledError):
            logger.debug("%s() did not run to its end: %s", self._name, text)
        else:
            stack = error if call.context.logs_stack and not self._is_secret(outcome) else None
            logger.error(
                "%s() failed in trace %s: %.500r", self._name, call.trace_id, text, exc_info=stack
            )
        return text


def record_of(call: Call, document: Document) -> Record:
    """The trace as it is stored, within the call's limit on values."""
    return bounded_record(document, call.context.max_value_bytes)


def own_values(call: Call, outcome: Outcome) -> dict[str, Any]:
    """The fields in which a Python caller's trace holds the objects, not their stored form."""
    # The cache and the rest of a batch share the outcome's values.
    return {
        "output": snapshot(outcome.output) if outcome.is_cached else outcome.output,
        "logged_values": snapshot(_logged(call, outcome)) if outcome.logged else call.logged,
    }


def _logged(call: Call, outcome: Outcome) -> dict[str, Any]:
    """The function's own arguments come first, and win over a helper's of the same name."""
    return call.logged | outcome.logged | call.logged if outcome.logged else call.logged
