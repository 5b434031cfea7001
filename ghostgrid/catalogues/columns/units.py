"""The units of catalogue columns, as users and files spell them.

astropy would read the h of "Msun/h" as an hour, and knows neither "log Msun" nor "Msol_per_yr".
"""

import dataclasses
import functools
import re
from collections.abc import Mapping
from typing import Any

SOLAR_METALLICITY = 0.0134  # Asplund et al. (2009)

_LOGARITHM = re.compile(r"^(?:log_?10|log|lg|dex)(?![a-df-km-z])|\bdex$")
_TOKEN = re.compile(
    r"\s*(?P<divide>/|per\b)?\s*(?P<word>\d+\.?\d*(?:e[-+]?\d+)?|[a-z]+)(?:\^?(?P<power>(?<=\^)\d+|[-+]\d+))?"
)
_DIVISOR = re.compile(r"/\s*\(([^()/]+)\)(?![-+^\d])")  # as astropy writes "solMass / (Gyr littleh)"
_SYNONYMS = (
    (r"m_?(sun|sol(ar)?|\\?odot)|solar[ _]?mass(es)?|solmass|m\N{SUN}|m\N{CIRCLED DOT OPERATOR}", "msun"),
    (r"z_?(sun|sol(ar)?)", "zsun"),
    (r"l_?(sun|sol(ar)?)|sollum", "lsun"),
    (r"ergs", "erg"),
    (r"years?", "yr"),
    (r"littleh", "h"),
    (r"\*\*", "^"),
    (r"[{}\[\]$]", ""),
    (r"[_*]|\.(?=[a-z])", " "),
)
_WORDS = {  # the dimension, and the size in its base unit
    "msun": ("msun", 1.0),
    "kg": ("msun", 1 / 1.98841e30),
    "g": ("msun", 1 / 1.98841e33),
    "yr": ("yr", 1.0),
    "myr": ("yr", 1e6),
    "gyr": ("yr", 1e9),
    "jy": ("mjy", 1e3),
    "mjy": ("mjy", 1.0),
    "ujy": ("mjy", 1e-3),
    "mag": ("mag", 1.0),
    "erg": ("joule", 1e-7),
    "s": ("s", 1.0),
    "w": ("w", 1.0),
    "lsun": ("w", 3.828e26),
    "hz": ("hz", 1.0),
    "h": ("h", 1.0),
    "zsun": ("", SOLAR_METALLICITY),
    "fraction": ("", 1.0),
}
_KINDS = {
    (): "number",
    (("msun", 1),): "mass",
    (("msun", 1), ("yr", -1)): "rate",
    (("mjy", 1),): "flux",
    (("mag", 1),): "magnitude",
    (("w", 1),): "luminosity",
    (("joule", 1), ("s", -1)): "luminosity",
    (("hz", -1), ("w", 1)): "spectral luminosity",
    (("hz", -1), ("joule", 1), ("s", -1)): "spectral luminosity",
}


@dataclasses.dataclass(frozen=True)
class Unit:
    """`factor` h^`h_power` times the base unit of that `kind`, or log10 of a value in it."""

    kind: str
    factor: float = 1.0
    h_power: int = 0
    logarithmic: bool = False


@functools.lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit | None:
    """From forms such as "1e10 Msun/h", "log(Msun/yr)" and "dex(solMass)"; None for anything else."""
    if "MJy" in text or re.search(r"h_?\{?\d", text):  # megajansky, and h70, which is not h times 70
        return None
    text = text.strip().lower()
    if re.fullmatch(r"mag\s*-\s*5\s*log(10)?\s*\(?h\)?", text):
        return Unit("magnitude", h_power=1)
    if re.fullmatch(r"mag\(ab\)|ab\s*mag", text):
        return Unit("magnitude")
    text, logarithmic = _LOGARITHM.subn("", re.sub(r"^log(10)?(?=m_?s|z_?s)", "log ", text))
    for pattern, plain in _SYNONYMS:
        text = re.sub(pattern, plain, text)
    text = _DIVISOR.sub(lambda divisor: "".join(f"/{word}" for word in divisor[1].split()), text)
    if re.search(r"(/|per)\s*\([^)]*\)|\)\s*[-+^\d]", text):  # brackets that do more than wrap
        return None
    text, factor, powers = re.sub("[()]", "", text).strip(), 1.0, dict[str, int]()
    if not text:
        return None
    while text:
        token = _TOKEN.match(text)
        if token is None or not (token["word"] in _WORDS or token["word"][0].isdigit()):
            return None
        dimension, size = _WORDS.get(token["word"]) or ("", float(token["word"]))
        power = int(token["power"] or 1) * (-1 if token["divide"] else 1)
        if not 1e-99 < size < 1e99 or abs(power) > 40:
            return None
        factor *= size**power
        powers[dimension] = powers.get(dimension, 0) + power
        text = text[token.end() :].strip()
    kind = _KINDS.get(tuple(sorted(item for item in powers.items() if item[0] not in ("", "h") and item[1])))
    return None if kind is None else Unit(kind, factor, powers.get("h", 0), bool(logarithmic))


def unit_in(attrs: Mapping[Any, Any]) -> Any:
    """The attribute called unit or units, in any letter case; None if there is none."""
    return next((attrs[key] for key in attrs if str(key).lower() in ("units", "unit")), None)


@functools.lru_cache(maxsize=1024)
def split_heading(heading: str) -> tuple[str, str]:
    """The name and unit in "Mvir [Msun/h]", "Mvir (Msun/h)" or "Mvir__Msol"; the unit may be empty."""
    for pattern in (r"(.+?)\s*\[(.+)\]", r"(.+?)\s*\((.+)\)", r"(.+?)__(.+)"):
        match = re.fullmatch(pattern, heading)
        if match and (unit := parse_unit(match[2])) and unit.kind != "number":
            return match[1], match[2]
    return heading, ""
