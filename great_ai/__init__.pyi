from .errors import ArgumentValidationError as ArgumentValidationError, GreatAIError as GreatAIError, MissingArgumentError as MissingArgumentError, RemoteCallError as RemoteCallError, WrongDecoratorOrderError as WrongDecoratorOrderError
from .ground_truth import add_ground_truth as add_ground_truth, delete_ground_truth as delete_ground_truth, query_ground_truth as query_ground_truth
from .limits import Limits as Limits
from .models.publishing import promote_model as promote_model, rollback_model as rollback_model, save_model as save_model
from .outputs import AnnotatedText as AnnotatedText, ClassificationOutput as ClassificationOutput, LabeledToken as LabeledToken, MultiLabelClassificationOutput as MultiLabelClassificationOutput, RegressionOutput as RegressionOutput, SequenceLabelingOutput as SequenceLabelingOutput, Span as Span
from .prediction.great_ai import GreatAI as GreatAI
from .prediction.parameter import parameter as parameter
from .prediction.scope import log_metric as log_metric
from .prediction.use_model import use_model as use_model
from .remote import call_remote_great_ai as call_remote_great_ai, call_remote_great_ai_async as call_remote_great_ai_async
from .seeding import set_seed as set_seed
from .settings import RouteConfig as RouteConfig, configure as configure
from .tracing.driver import TracingDatabaseDriver as TracingDatabaseDriver
from .tracing.mongo import MongoDbDriver as MongoDbDriver
from .tracing.query import Filter as Filter, SortBy as SortBy
from .tracing.sqlite.collection import SqliteDriver as SqliteDriver
from .tracing.tiny_db import ParallelTinyDbDriver as ParallelTinyDbDriver
from .tracing.trace import Trace as Trace

__version__: str
