"""`configure`, and the settings that it leaves for the public entry points to read."""

import logging
import threading
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from great_ai import discovery
from great_ai.discovery import Choice, DriverFactory
from great_ai.home import home, is_production
from great_ai.large_file.base import LargeFileBase, repository_of
from great_ai.large_file.repository import Repository
from great_ai.limits import Limits
from great_ai.seeding import set_seed
from great_ai.tracing.collection import Collection
from great_ai.tracing.driver import TracingDatabaseDriver, collection_of
from great_ai.tracing.recorder import Recorder
from great_ai.tracing.spool import Spool
from great_ai.utilities import inheritance
from great_ai.utilities.console import get_logger

_lock = threading.RLock()


@dataclass(frozen=True)
class RouteConfig:
    """Which groups of routes a service offers.

    Attributes:
        prediction_endpoint_enabled: `/predict`.
        docs_endpoints_enabled: `/docs` and `/openapi.json`.
        dashboard_enabled: `/dashboard`.
        feedback_endpoints_enabled: `/traces/{id}/feedback`.
        trace_endpoints_enabled: `/traces`, `/quality` and `/drift`.
        meta_endpoints_enabled: `/health`, `/ready`, `/version` and `/metrics`.
    """

    prediction_endpoint_enabled: bool = True
    docs_endpoints_enabled: bool = True
    dashboard_enabled: bool = True
    feedback_endpoints_enabled: bool = True
    trace_endpoints_enabled: bool = True
    meta_endpoints_enabled: bool = True


@dataclass(kw_only=True, eq=False)
class Settings:
    """What `configure` was given. The back ends are chosen and opened on first use."""

    version: str
    is_production: bool
    should_log_exception_stack: bool
    prediction_cache_size: int
    dashboard_table_size: int
    shows_advice: bool
    route_config: RouteConfig
    limits: Limits
    passed_driver: DriverFactory | None
    passed_large_file: type[LargeFileBase] | None
    home: Path = field(default_factory=home)
    _opened: tuple[TracingDatabaseDriver, Collection] | None = None
    _recorder: Recorder | None = None

    @property
    def environment(self) -> str:
        return "production" if self.is_production else "development"

    @cached_property
    def driver_choice(self) -> Choice[DriverFactory]:
        return discovery.choose_driver(self.passed_driver)

    @cached_property
    def large_file_choice(self) -> Choice[type[LargeFileBase]]:
        return discovery.choose_large_file(self.passed_large_file)

    @cached_property
    def repository(self) -> Repository:
        return repository_of(self.large_file_choice.backend)

    @property
    def driver(self) -> TracingDatabaseDriver:
        return self._open()[0]

    @property
    def traces(self) -> Collection:
        return self._open()[1]

    @property
    def recorder(self) -> Recorder:
        if self._recorder is None:
            with _lock:
                spool = Spool(self.home / "spool", self.traces.location)
                self._recorder = self._recorder or Recorder(self.traces, spool)
        return self._recorder

    def describe(self) -> dict[str, object]:
        """The configuration as `/version` and the dashboard show it."""
        return {
            "tracing_database": type(self.driver).__name__,
            "large_file_implementation": self.large_file_choice.backend.__name__,
            "is_production": self.is_production,
            "should_log_exception_stack": self.should_log_exception_stack,
            "prediction_cache_size": self.prediction_cache_size,
            "dashboard_table_size": self.dashboard_table_size,
        }

    def _open(self) -> tuple[TracingDatabaseDriver, Collection]:
        if self._opened is None:
            with _lock:
                if self._opened is None:
                    driver = self.driver_choice.backend()
                    self._opened = driver, collection_of(driver)
        return self._opened


_current: Settings | None = None


def configure(
    *,
    version: str | int = "0.0.1",
    log_level: int = logging.INFO,
    seed: int | None = 42,
    tracing_database_factory: DriverFactory | None = None,
    large_file_implementation: type[LargeFileBase] | None = None,
    should_log_exception_stack: bool | None = None,
    prediction_cache_size: int = 512,
    disable_se4ml_banner: bool = False,
    dashboard_table_size: int = 50,
    route_config: RouteConfig = RouteConfig(),  # it is frozen
    limits: Limits = Limits(),  # noqa: B008
) -> None:
    """Set GreatAI up for this process. Without a call, the defaults apply on first use.

    A call replaces all earlier settings, also for functions that are already wrapped.

    Args:
        version: The service's own version, in SemVer. Model versions are added to it.
        log_level: The lowest level that GreatAI writes to the console.
        seed: Passed to `set_seed`. `None` seeds nothing.
        tracing_database_factory: A `TracingDatabaseDriver` class, or a function that makes one.
            By default MongoDB if it has credentials, else SQLite.
        large_file_implementation: Where models are kept. By default S3 or GridFS if one has
            credentials, else this machine.
        should_log_exception_stack: Whether a failed prediction logs its traceback. By default
            it does outside production.
        prediction_cache_size: How many answers each function keeps. 0 keeps none.
        disable_se4ml_banner: Leave the advice on good practice out of the start-up summary.
        dashboard_table_size: How many traces a page of the dashboard lists.
        route_config: Which groups of routes a service offers.
        limits: The bounds on what a service accepts and stores.
    """
    global _current
    if prediction_cache_size < 0 or dashboard_table_size < 1:
        raise ValueError(
            "prediction_cache_size is at least 0, and dashboard_table_size at least 1."
        )
    if tracing_database_factory is not None and not callable(tracing_database_factory):
        raise TypeError("tracing_database_factory takes a driver's class, or `lambda: driver`.")

    if should_log_exception_stack is None:
        should_log_exception_stack = not is_production()
    with _lock:
        get_logger("great_ai", log_level)
        discovery.read_credential_files()
        if seed is not None:
            set_seed(seed)
        _current = Settings(
            version=str(version),
            is_production=is_production(),
            should_log_exception_stack=should_log_exception_stack,
            prediction_cache_size=prediction_cache_size,
            dashboard_table_size=dashboard_table_size,
            shows_advice=not disable_se4ml_banner,
            route_config=route_config,
            limits=limits,
            passed_driver=tracing_database_factory,
            passed_large_file=large_file_implementation,
        )


def current() -> Settings:
    if _current is None:
        with _lock:
            if _current is None:
                configure(**inheritance.inherited("settings") or {})
    assert _current is not None
    return _current


def _for_a_worker() -> dict[str, object]:
    """What a map's worker passes to `configure`. Its generators are the map's to seed."""
    if _current is None:
        return {"seed": None}
    chosen = vars(_current)  # reading the properties would settle the choice too early
    files = chosen.get("large_file_choice") or discovery.choose_large_file(
        _current.passed_large_file
    )
    return {
        "seed": None,
        "version": _current.version,
        "log_level": logging.getLogger("great_ai").level,
        "tracing_database_factory": _callers_driver,
        "large_file_implementation": files.backend,
        "should_log_exception_stack": _current.should_log_exception_stack,
        "prediction_cache_size": _current.prediction_cache_size,
        "limits": _current.limits,
    }


def _driver_for_a_worker() -> DriverFactory | None:
    if _current is None or _current.passed_driver is _callers_driver:
        return None
    choice = vars(_current).get("driver_choice") or discovery.choose_driver(_current.passed_driver)
    return choice.backend


def _callers_driver() -> TracingDatabaseDriver:
    # Unpickled only once a trace is stored here, which a batch's worker never does.
    factory: DriverFactory = inheritance.inherited("trace store")
    return factory()


inheritance.sources.update({"settings": _for_a_worker, "trace store": _driver_for_a_worker})
