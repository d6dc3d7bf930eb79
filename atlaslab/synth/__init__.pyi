from .journal import NotFound as NotFound
from .model import Model as Model
from .model import read_model as read_model
from .oracle import OracleError as OracleError
from .synthesis import synthesize as synthesize
