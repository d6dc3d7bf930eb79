from .model import IllegalRecipe as IllegalRecipe
from .model import NotAffine as NotAffine
from .nest import Nest as Nest
from .nest import Variant as Variant
from .nest import read_nest as read_nest
from .recipe import Recipe as Recipe
from .space import Space as Space
