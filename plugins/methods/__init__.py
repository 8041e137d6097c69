"""Built-in methods."""

from tastebridge.core import Method, hookimpl
from tastebridge.plugins.methods.auto.method import Auto
from tastebridge.plugins.methods.ave import Ave
from tastebridge.plugins.methods.bias import Bias
from tastebridge.plugins.methods.cmf import Cmf
from tastebridge.plugins.methods.cst import Cst
from tastebridge.plugins.methods.emcdr import Emcdr
from tastebridge.plugins.methods.graph.method import Graph
from tastebridge.plugins.methods.joint.method import Joint
from tastebridge.plugins.methods.lfm import Lfm
from tastebridge.plugins.methods.multi_criteria import MultiCriteria
from tastebridge.plugins.methods.plain import Plain
from tastebridge.plugins.methods.popular import Popular
from tastebridge.plugins.methods.target_only import TargetBpr, TargetMf
from tastebridge.plugins.methods.transfer import NoTransfer
from tastebridge.plugins.methods.tuned import Tuned
from tastebridge.plugins.methods.user_cf import UserCf


@hookimpl
def tastebridge_methods() -> list[type[Method]]:
    return [
        Auto,
        Joint,
        Graph,
        Emcdr,
        MultiCriteria,
        UserCf,
        Cmf,
        Cst,
        Lfm,
        NoTransfer,
        TargetMf,
        TargetBpr,
        Ave,
        Bias,
        Popular,
        Tuned,
        Plain,
    ]
