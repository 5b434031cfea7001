from .data import Measurement as Measurement
from .data import load_data as load_data
from .errors import GhostgridError as GhostgridError
from .observables import ConditionalPDF as ConditionalPDF
from .observables import CosmicDensity as CosmicDensity
from .observables import JointLuminosityFunction as JointLuminosityFunction
from .observables import LuminosityFunction as LuminosityFunction
from .observables import MassFunction as MassFunction
from .observables import NumberCounts as NumberCounts
from .observables import Observable as Observable
from .observables import Output as Output
from .observables import SFRFunction as SFRFunction
from .sources.evaluator import Evaluator as Evaluator
from .sources.model import Model as Model
from .sources.source import Source as Source

__version__: str
