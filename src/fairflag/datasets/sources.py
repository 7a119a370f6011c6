"""Where each public file comes from. Addresses on GitHub name a commit, so they cannot change."""

from fairflag.datasets.downloads import PublicFile

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_GITHUB = "https://raw.githubusercontent.com"
_PYOD = f"{_GITHUB}/yzhao062/pyod/bd110115c680d29561dd7e05d8f4b7af4f3512f7/notebooks/data"
_OLD_PYOD = f"{_GITHUB}/yzhao062/pyod/ef6d5e8dc828615f498286c1d6a22cbd02fd4cd2/notebooks/data"
_PIDFOREST = f"{_GITHUB}/vatsalsharan/pidforest/dc62775f6d2311bbc5fc0f803ee2992f42a7aa2a/data"


def _source(path: str, folder_url: str, *digests: str) -> PublicFile:
    return PublicFile(path, f"{folder_url}/{path.rpartition('/')[2]}", digests)


ADULT = {
    "train": _source(
        "adult/adult.data",
        f"{_UCI}/adult",
        "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    ),
    "test": _source(
        "adult/adult.test",
        f"{_UCI}/adult",
        "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    ),
}
ODDS = {
    name: _source(f"odds/{name}.mat", folder_url, digest)
    for name, folder_url, digest in [
        ("lympho", _PYOD, "031b907ecb50347720b08b38f8139d05635adeca9335a064d89d5569c27a5834"),
        ("glass", _PYOD, "2c506e6e1e2ca1e82a905d10a90773151ff812c4bd969c71a12db5b2bb6e7921"),
        ("thyroid", _OLD_PYOD, "49155d7861b977e90808faf68343ff67a67f63090c2744d514dbb67ac68e7e33"),
        ("satimage-2", _PYOD, "95c37a07cea2cb201f6900d14f521510e10b6b2f0074c06ac46d3157440ec67b"),
        ("pima", _PYOD, "b6a5be8d548b9293d6958beceb1c77055591714d25d40d957eba87808456468f"),
        ("shuttle", _PYOD, "b6e396c92354d5dcf5036901e36dc58e2913f2d1a5e138c35a2bedf9c69db899"),
        ("http", _PIDFOREST, "e4e4e6a0d4108b8767d44fe7b79e4cf017e2e46fbd085b444d9e4c1e612bae72"),
        ("smtp", _OLD_PYOD, "5b6d13dd23e8c5e4235081ea58b606df216a2b9b86e7f5403cde26f62dafc0d8"),
    ]
}
ADS = _source(
    "ads/17_InternetAds.npz",
    f"{_GITHUB}/Minqi824/ADBench/f7fed68dea6901fe9a81ed51b251b1d2456790cd"
    "/adbench/datasets/Classical",
    "bdd8ad5cf5bf2cb96cba53dde30d522d0f6a279083a8e2bc7efbac5981b04385",
)
AMSTERDAM = _source(
    "amsterdam/20240308_CMs_LHR_SlimmeCheck.xlsx",
    f"{_GITHUB}/Lighthouse-Reports/amsterdam_fairness/1b67c796e1225a75ea6a0272d8980b48f7faa5ef"
    "/bias_analysis/input/Results_LHR/Output",
    "2988714d38202dcda86f5a5a0876b88b2368915c63e7c8e149eee5df563a6b38",
)
COMPAS = _source(
    "compas/compas-scores-two-years.csv",
    f"{_GITHUB}/propublica/compas-analysis/bafff5da3f2e45eca6c2d5055faad269defd135a",
    "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
    # The same rows with only the columns that load_compas keeps, and so without names.
    "efdead0fac030d2683066ff58c57a4a3b6cbdd3cb8c7064ee09c91d76d11aa29",
)
CREDIT = _source(
    "credit/UCI_Credit_Card.csv",
    f"{_GITHUB}/fju155447/uci/84670e783ab9fd2459b7096d82965f28dafb66b2",
    "023eb2c3ad9efd15e7869616fa50a0143f25223105c7069ba632431530afdb61",
)
# The repository has held two versions of this workbook, and the commit of this one is not known.
DUO = _source(
    "duo/DUO_CUB_Netherlands_Statistics.xlsx",
    "https://github.com/NGO-Algorithm-Audit/DUO-CUB/raw/main",
    "50f4bf6af193120b520550c7bbf87ec0fd836154f6f45ac142f197068e3f57b0",
)._replace(downloadable=False)
GERMAN = _source(
    "german/german.data",
    f"{_UCI}/statlog/german",
    "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871",
)
REED = _source(
    "facebook100/Reed98.mat",
    f"{_GITHUB}/CUAI/Non-Homophily-Large-Scale/c2a1759aecd71d5604aa1a5a4719e3ffded18249"
    "/data/facebook100",
    "d12ec74dc8c6e237385975b976c3709555a83629a1260be693fb688e3446070e",
)
SWEDEN = _source(
    "sweden/data_english.xlsx",
    f"{_GITHUB}/Lighthouse-Reports/suspicion_machines_sweden"
    "/9471272bce8c10a703d38dd1c931633dd8a37029/data",
    "8d5403767998d3ed2cb6ffc6687bd1db896a7286e39e5611bc4313c6342efe2d",
)
