from .base import KnowledgeBase as KnowledgeBase
from .records import Measurement as Measurement
from .records import WarmStart as WarmStart
