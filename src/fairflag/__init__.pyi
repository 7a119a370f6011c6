from .auditing import AuditResult as AuditResult
from .auditing import audit as audit
from .cells import Cells as Cells
from .descriptors import find_descriptor as find_descriptor
from .descriptors import frontier as frontier
from .errors import InputError as InputError
from .explaining import Explanation as Explanation
from .explaining import explain as explain
from .io.input_files import InputFiles as InputFiles
from .modelling.comparing import compare as compare
from .modelling.fitting import fit as fit
from .score_auditing import ScoreAudit as ScoreAudit
from .score_auditing import audit_score as audit_score
from .studies.procedure import study as study
from .studies.result import Study as Study
from .tabulation.procedure import tabulate as tabulate
from .trends import Trend as Trend
from .trends import trend as trend

__version__: str
