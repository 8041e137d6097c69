"""Built-in methods."""

from tastebridge.core import Method, hookimpl
from tastebridge.plugins.methods.ave import Ave
from tastebridge.plugins.methods.bias import Bias
from tastebridge.plugins.methods.emcdr import Emcdr
from tastebridge.plugins.methods.popular import Popular
from tastebridge.plugins.methods.target_only import TargetBpr, TargetMf


@hookimpl
def tastebridge_methods() -> list[type[Method]]:
    return [Ave, Bias, Popular, Emcdr, TargetBpr, TargetMf]
