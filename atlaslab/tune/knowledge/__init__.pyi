from .base import KnowledgeBase as KnowledgeBase
from .records import Measurement as Measurement
from .records import WarmStart as WarmStart
from .surrogate.calibration import calibrate as calibrate
from .surrogate.machine import Level as Level
from .surrogate.machine import Machine as Machine
from .surrogate.prediction import Prediction as Prediction
from .surrogate.prediction import predict_time as predict_time
