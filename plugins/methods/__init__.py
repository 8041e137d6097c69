"""Built-in methods."""

from tastebridge.core import Method, hookimpl
from tastebridge.plugins.methods.auto.method import Auto
from tastebridge.plugins.methods.baselines.ave import Ave
from tastebridge.plugins.methods.baselines.bias import Bias
from tastebridge.plugins.methods.baselines.popular import Popular
from tastebridge.plugins.methods.baselines.target_only import TargetBpr, TargetMf
from tastebridge.plugins.methods.baselines.trending import Trending
from tastebridge.plugins.methods.criteria.multi_criteria import MultiCriteria
from tastebridge.plugins.methods.criteria.user_cf import UserCf
from tastebridge.plugins.methods.graph.method import Graph
from tastebridge.plugins.methods.joint.method import Joint
from tastebridge.plugins.methods.sequence.method import Sequence
from tastebridge.plugins.methods.transfer.base import NoTransfer
from tastebridge.plugins.methods.transfer.cmf import Cmf
from tastebridge.plugins.methods.transfer.cst import Cst
from tastebridge.plugins.methods.transfer.emcdr import Emcdr
from tastebridge.plugins.methods.transfer.lfm import Lfm
from tastebridge.plugins.methods.wrappers.plain import Plain
from tastebridge.plugins.methods.wrappers.tuned import Tuned


@hookimpl
def tastebridge_methods() -> list[type[Method]]:
    return [
        Auto,
        Joint,
        Graph,
        Sequence,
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
        Trending,
        Tuned,
        Plain,
    ]
