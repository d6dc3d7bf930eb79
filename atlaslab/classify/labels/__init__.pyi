from .labelling import label as label
from .labelling import label_all as label_all
from .model import CLASSES as CLASSES
from .model import UNKNOWN as UNKNOWN
from .model import LabelModel as LabelModel
from .results import Label as Label
from .results import Labels as Labels
from .training import train_labels as train_labels
