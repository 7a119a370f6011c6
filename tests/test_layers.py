"""import-linter lets results import `report`. This holds them to doing so only when called."""

import subprocess
import sys


def test_nothing_below_report_loads_it():
    packages = "auditing", "descriptors", "modelling.comparing", "modelling.trials", "scoring"
    packages += "explaining", "trends"
    imports = "".join(f"import fairflag.{package};" for package in packages)
    code = f"{imports} import sys; sys.exit('fairflag.report' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
