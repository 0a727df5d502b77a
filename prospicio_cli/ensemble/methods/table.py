"""Every method, and which options go with which."""

from prospicio_cli.ensemble.methods.auto.method import Auto
from prospicio_cli.ensemble.methods.bayes import Bayes
from prospicio_cli.ensemble.methods.committee import CommitteeMethod
from prospicio_cli.ensemble.methods.greedy import Greedy
from prospicio_cli.ensemble.methods.hstack.method import Hstack
from prospicio_cli.ensemble.methods.linear import Linear
from prospicio_cli.ensemble.methods.mean import PlainMean
from prospicio_cli.ensemble.methods.median import MedianMethod
from prospicio_cli.ensemble.methods.online import Online
from prospicio_cli.ensemble.methods.pseudo_bma import PseudoBma
from prospicio_cli.ensemble.methods.pseudo_bma_plus import PseudoBmaPlus
from prospicio_cli.ensemble.methods.stack import Stack
from prospicio_cli.ensemble.methods.top import TopMethod
from prospicio_cli.ensemble.methods.weighted import Weighted
from prospicio_cli.ensemble.model.method import Method
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import InputError
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.naming import option

# To add a method, write its file and list it here.
METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        Stack(),
        Auto(),
        PlainMean(),
        MedianMethod(),
        Weighted(),
        CommitteeMethod(),
        Greedy(),
        TopMethod(),
        Online(),
        Linear(),
        PseudoBma(),
        PseudoBmaPlus(),
        Bayes(),
        Hstack(),
    )
}


def offered_methods() -> list[str]:
    """The values of the option `method`. One that needs covariates has a command of its own."""
    return [name for name, method in METHODS.items() if not method.needs_covariates]


def method_for(options: CombineOptions) -> Method:
    """Also refuses options that would have no effect with it."""
    for name, needed in idle_options(options).items():
        only_with(option(name), getattr(options, name), needed, False)
    return METHODS[options.method]


def idle_options(options: CombineOptions) -> dict[str, str]:
    """The options that the chosen method would not use, each with what it needs."""
    if options.method not in offered_methods():
        raise InputError(
            f"{option('method', options.method)} is not one of the methods.",
            fix=f"Choose from {', '.join(offered_methods())}. For weights that vary with "
            "covariates, use `hstack`.",
        )
    chosen, takers = METHODS[options.method], dict[str, list[str]]()
    for method in METHODS.values():
        for name in sorted(method.options - chosen.options):
            takers.setdefault(name, []).append(method.name)
    idle = {
        name: option("method", own[0]) if len(own) == 1 else f"one of the methods {', '.join(own)}"
        for name, own in takers.items()
    }
    return idle | chosen.unmet_needs(options)


def method_of(record: FitRecord) -> Method:
    """In the fit format, hstack is marked by its hierarchy and not among the options."""
    name = Hstack.name if record.hierarchy else record.options.method
    if name not in METHODS:
        raise InputError(
            f"The fit was made by the method {name!r}, which this prospicio lacks.",
            fix="Upgrade prospicio.",
        )
    return METHODS[name]


def learns_from_rows(fit: FitRecord) -> bool:
    """If not, its loss on the rows that it was made on is as honest as any."""
    return (
        method_of(fit).learns is not None
        or fit.options.removes_members
        or bool(fit.options.max_members)
    )
