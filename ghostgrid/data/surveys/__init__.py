"""The measurements that `load_data` knows by name."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import MappingProxyType

import numpy as np

from ghostgrid.arguments import as_choice, as_number
from ghostgrid.data.conventions import DEFAULT_H, Conventions
from ghostgrid.data.measurement import Measurement
from ghostgrid.data.surveys import layouts, published, upstream
from ghostgrid.data.surveys.files import DataFile


@dataclasses.dataclass(frozen=True)
class DataSet:
    """`quote` gives the paper's numbers: from the table in `file`, or from nothing if they ship with us."""

    citation: str
    conventions: Conventions
    quote: Callable[..., layouts.Quoted]
    file: DataFile | None = None
    read: Callable[[Path], np.ndarray] = np.loadtxt


def load_data(name: str, h: float = DEFAULT_H) -> Measurement:
    """A published measurement, such as "gama-r", in the product's units.

    Its file is read from the folder that $GHOSTGRID_DATA names, or else downloaded on first use.
    The Stach counts, and names that end in "-fit", ship with the package. `ghostgrid data` lists every name.

    Args:
        name: Of the data set.
        h: H0 over 100 km/s/Mpc. It must be that of the model which the data are compared with.
    """
    entry = _data_set(name)
    h = as_number("h", h, 0.2, 2.0)
    quoted = entry.quote() if entry.file is None else entry.quote(entry.read(entry.file.fetch()))
    return entry.conventions.convert(Measurement(name, *quoted, entry.citation), h)


def is_available(name: str) -> bool:
    """Whether `load_data(name)` would answer without a download."""
    file = _data_set(name).file
    return file is None or file.find() is not None


def _data_set(name: str) -> DataSet:
    return DATASETS[as_choice("data set", name, DATASETS)]


def _luminosity_functions() -> Iterator[tuple[str, DataSet]]:
    paper = "Driver et al. 2012, MNRAS 427, 3244"
    for band, file in upstream.GAMA.items():
        yield (
            f"gama-{band}",
            DataSet(paper, Conventions(1.0, per=0.5), partial(layouts.gama, band=band), file),
        )
        yield f"gama-{band}-fit", DataSet(paper, Conventions(1.0), partial(published.gama_fit, band))
    paper, per_magnitude = "Mauch & Sadler 2007, MNRAS 375, 931", Conventions(0.7, per=0.4)
    yield "mauch-radio", DataSet(paper, per_magnitude, layouts.mauch, upstream.MAUCH)
    yield "mauch-radio-fit", DataSet(paper, per_magnitude, published.mauch_fit)
    paper, file = "Henriques et al. 2015, from three surveys", upstream.K_COMPILATION
    first_block = partial(np.loadtxt, skiprows=1, max_rows=15)
    yield "henriques-K", DataSet(paper, Conventions(1.0), layouts.k_compilation, file, first_block)
    paper, file = "Gunawardhana et al. 2013, MNRAS 433, 2764", upstream.GUNAWARDHANA
    per_ln = Conventions(0.7, per=1 / math.log(10))
    yield "gunawardhana-halpha", DataSet(paper, per_ln, layouts.gunawardhana, file, layouts.read_gunawardhana)
    paper = "Sanders et al. 2003, AJ 126, 1607"
    yield "sanders-ir", DataSet(paper, Conventions(0.75, per=0.4), layouts.sanders, upstream.SANDERS)


def _mass_functions() -> Iterator[tuple[str, DataSet]]:
    suffixes = {"all": "", "star_forming": "-star-forming", "passive": "-passive"}
    paper = "Moustakas et al. 2013, ApJ 767, 50"
    for population, suffix in suffixes.items():
        quote = partial(layouts.moustakas, population=population)
        yield f"moustakas-smf{suffix}", DataSet(paper, Conventions(0.7), quote, upstream.MOUSTAKAS)
    paper, kroupa = "Muzzin et al. 2013, ApJ 777, 18", Conventions(0.7, imf="kroupa")
    for z in itertools.pairwise((0.2, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0)):
        for population, suffix in suffixes.items():
            quote = partial(layouts.muzzin, population=population, z=z)
            yield f"muzzin-smf-z{z[0]}-{z[1]}{suffix}", DataSet(paper, kroupa, quote, upstream.MUZZIN)
    paper = "Zwaan et al. 2005, MNRAS 359, L30"
    yield "zwaan-hi", DataSet(paper, Conventions(0.75), layouts.zwaan, upstream.ZWAAN)
    yield "zwaan-hi-fit", DataSet(paper, Conventions(0.75), published.zwaan_fit)


def _densities() -> Iterator[tuple[str, DataSet]]:
    paper = "Driver et al. 2018, MNRAS 475, 2891"
    for quantity, file in (("sfr", upstream.SFR_DENSITY), ("stellar", upstream.STELLAR_DENSITY)):
        quote = partial(layouts.driver_density, quantity=quantity)
        yield f"driver-{quantity}-density", DataSet(paper, Conventions(0.7), quote, file)
    paper, z_and_omega = "Rhee et al. 2018, MNRAS 473, 1879", partial(np.loadtxt, usecols=(1, 7, 8, 9))
    yield "rhee-hi-density", DataSet(paper, Conventions(0.7), layouts.rhee, upstream.HI_DENSITY, z_and_omega)


def _counts() -> Iterator[tuple[str, DataSet]]:
    on_sky = Conventions()
    yield "geach-850", DataSet("Geach et al. 2017, MNRAS 465, 1789", on_sky, layouts.geach, upstream.GEACH)
    for cumulative, suffix in ((False, ""), (True, "-cumulative")):
        quote = partial(layouts.karim, cumulative=cumulative)
        yield f"karim-870{suffix}", DataSet("Karim et al. 2013, MNRAS 432, 2", on_sky, quote, upstream.KARIM)
        yield f"stach-870{suffix}", DataSet("Stach et al. 2018", on_sky, partial(published.stach, cumulative))
    yield "as2uds-redshifts", DataSet("Dudzeviciute et al. 2020", on_sky, layouts.as2uds, upstream.AS2UDS)
    paper, as_text = "Driver et al. 2016", partial(np.loadtxt, dtype=str)
    for band in layouts.COUNT_LIMITS:
        quote = partial(layouts.driver_counts, band=band)
        yield (
            f"driver-{band}-counts",
            DataSet(paper, Conventions(per=0.5), quote, upstream.DRIVER_COUNTS, as_text),
        )


DATASETS: Mapping[str, DataSet] = MappingProxyType(
    dict(itertools.chain(_luminosity_functions(), _mass_functions(), _densities(), _counts()))
)
