"""Where each survey's file is published, pinned to a commit and a hash."""

from ghostgrid.data.surveys.files import DataFile

_HOST = "https://raw.githubusercontent.com"


def _in_shark(path: str, folder: str, sha256: str) -> DataFile:
    """A file that the Shark model's repository keeps in data/`folder`."""
    name = path.rpartition("/")[2]
    commit = "cc7085fe5e65dba60ceb68b80d0f93360743215b"
    return DataFile(path, f"{_HOST}/ICRAR/shark/{commit}/data/{folder}/{name}", sha256)


_GAMA_HASHES = {
    "u": "a2d5acbefba1dded6a3e39fbbc5b72a32809a1e28e44a29e279c5a1f8a293084",
    "g": "df363794c2de9a13a000b464114757916bb9e0f9927327018a6f1aa03176daa3",
    "r": "219f657fbae012ab8fbf7c34d1788367d44575657635dead04d074d11428d8dd",
    "i": "3a82cd564c0c44018313cdeedb8b95e1586295a7a55940b59fee0ba72b480d2e",
    "z": "c7e3383969532098c8300343d4fe78c860055dd285276eed0f8e567b4d1a0ca7",
    "K": "beb63cedfee99d75686e1299f48ebe7c2b025479e1454eb3f3ad2ff0322058b9",
}
GAMA = {
    band: _in_shark(f"lf_optical/lf{band.lower()}_z0_driver12.data", "lf", sha256)
    for band, sha256 in _GAMA_HASHES.items()
}
MAUCH = _in_shark(
    "lf_radio/lf1p4GHz_z0_mauch07.data",
    "lf",
    "6071e4d8bcfc6c1a70dff5e35f5e9a137f0f1dd508279577bd5bb737517ceff8",
)
GEACH = _in_shark(
    "submm_counts/ncts850_Geach2017.data",
    "lf/numbercounts",
    "c9d6dda71e6d32a5193f0a6f0cb3a31291b66a7deb892adbd396a948e4b6f47a",
)
KARIM = _in_shark(
    "submm_counts/ncts850_Karim13.data",
    "lf/numbercounts",
    "617f38a168bc69d4da59f2149374fe1dfe672de6457bed6fd2d29ee7dc1eac99",
)
MUZZIN = _in_shark(
    "smf/SMF_Muzzin2013.dat",
    "mf/SMF",
    "a5ce0494dc68222be39a241fc4164fde49d60e8ce3153523e9e0c31f534b2fdd",
)
SFR_DENSITY = _in_shark(
    "cosmic_history/Driver18_sfr.dat",
    "Global",
    "6f5c9f5fe4202a5069f0b8f48f62df1f1fdc126134a4a3ace33949e3be866721",
)
STELLAR_DENSITY = _in_shark(
    "cosmic_history/Driver18_smd.dat",
    "Global",
    "165638282493bd2c2ae72fcd31c4b0aa1bca037849e6c06074371a77ae5fe851",
)
MOUSTAKAS = DataFile(
    "smf/Moustakas2013_Table3.txt",
    f"{_HOST}/LSSTDESC/descqa/db0d397dfe86185644594cdfbb4fd8e55a39ded9"
    "/descqa/data/SMF/moustakas_et_al_2013/Table3.txt",
    "88dd7b5bc1f6dd1d6477bf26860d6d551b46089f4acc4d4d01ad1e0c6381e8a0",
)
K_COMPILATION = DataFile(
    "lf_kband/KBandLF_z0.00.txt",
    f"{_HOST}/LGalaxiesPublicRelease/LGalaxies_PublicRepository/47be08275c251cc49b0824d2bf0cb82bb2acc9cf"
    "/MCMC/ObsConstraints/KBandLF_z0.00.txt",
    "603bd8b6a9c17283edd0e85860624d669534fcfcb88fa9f1eeb5679f28866fa8",
)
GUNAWARDHANA = DataFile(
    "lf_ir_halpha/hAlphaLuminosityFunctionGunawardhana13SDSS.hdf5",
    f"{_HOST}/galacticusorg/datasets/8e0e6bdc8411a4ce2ff33352c5186172d095b7fd"
    "/static/observations/luminosityFunctions/hAlphaLuminosityFunctionGunawardhana13SDSS.hdf5",
    "475a021bc67572691c985845f1a9644f4d6d97ff418bd057bfb9f2a59e0521b7",
)
SANDERS = _in_shark(
    "lf_ir_halpha/lfIR_sanders03.data",
    "lf",
    "26177090bcf17b31992244e18445e66f87cd182398d1ce13fc663c421d50a73a",
)
ZWAAN = _in_shark(
    "gas/HIMF_Zwaan2005.dat",
    "mf/GasMF",
    "e107db4162766bad886ca7c7ff954adfb8762a471c307e800f31eb57888bd64c",
)
HI_DENSITY = _in_shark(
    "cosmic_history/HI_density_Rhee18.dat",
    "Global",
    "2dc361c55882ab29d82143bdf73ca0fbfe72cbbea7dd96a12d5f75025bb75d93",
)
DRIVER_COUNTS = _in_shark(
    "submm_counts/Driver16_numbercounts.data",
    "lf/numbercounts",
    "0e5fa2793b4b603055519c6813bb0ad94c122c7f27927e265a8e83b39c39c001",
)
AS2UDS = _in_shark(
    "submm_counts/ncts870_Dudzeviciute19.data",
    "lf/numbercounts",
    "bb5f032b1a38419925302bc7470f71b5d6fc123f207d47c36cc8bd2871bc87d8",
)
