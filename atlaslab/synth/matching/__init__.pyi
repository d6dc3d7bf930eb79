from .matcher import match as match
from .results import Match as Match
from .results import Matches as Matches
from .trial import Trial as Trial
