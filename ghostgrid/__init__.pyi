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
from .opening import open as open
from .sources.evaluator import Evaluator as Evaluator
from .sources.model import Model as Model
from .sources.source import Source as Source
from .storage import verify as verify
from .tabulation.box import LogUniform as LogUniform
from .tabulation.box import Uniform as Uniform
from .tabulation.build import tabulate as tabulate
from .tabulation.designs import Grid as Grid
from .tabulation.designs import Sobol as Sobol
from .tabulation.table import Table as Table

__version__: str
