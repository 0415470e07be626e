"""Student's t. The quantile that every interval needs comes without SciPy, which is slow to import."""

import functools
from typing import Any

ALPHA = 0.05
POWER = 0.8

_UPPER = 1 - ALPHA / 2
_NORMAL_QUANTILE = 1.959963984540054
# For 1 to 40 degrees of freedom.
_QUANTILES = (
    *(12.706204736175, 4.302652729749, 3.182446305284, 2.776445105198, 2.570581835636),
    *(2.446911851145, 2.364624251593, 2.306004135204, 2.262157162798, 2.228138851986),
    *(2.200985160092, 2.178812829667, 2.160368656463, 2.144786687918, 2.13144954556),
    *(2.119905299221, 2.109815577833, 2.100922040241, 2.093024054408, 2.085963447266),
    *(2.079613844728, 2.073873067904, 2.068657610419, 2.063898561628, 2.059538552753),
    *(2.055529438643, 2.05183051648, 2.048407141795, 2.045229642133, 2.042272456301),
    *(2.039513446396, 2.03693334346, 2.034515297449, 2.032244509318, 2.03010792825),
    *(2.02809400098, 2.026192463029, 2.024394163912, 2.022690920037, 2.021075390306),
)


@functools.cache
def distributions() -> Any:
    """`scipy.special`, imported when first needed: that takes longer than most commands' own work."""
    from scipy import special

    return special


def t_quantile(freedom: float, probability: float = _UPPER) -> float:
    if probability == _UPPER:
        if freedom > len(_QUANTILES):
            return _expanded_quantile(freedom)
        if freedom >= 1 and freedom == int(freedom):
            return _QUANTILES[int(freedom) - 1]
    return float(distributions().stdtrit(freedom, probability))


def t_test(value: float, stderr: float, freedom: float) -> float:
    """The two-sided p-value."""
    return 2 * float(distributions().stdtr(freedom, -abs(value) / stderr))


def _expanded_quantile(freedom: float) -> float:
    """Abramowitz and Stegun, 26.7.5, which is good to 1e-8 beyond the table."""
    z = _NORMAL_QUANTILE
    first = (z**3 + z) / 4
    second = (5 * z**5 + 16 * z**3 + 3 * z) / 96
    third = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    fourth = (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160
    return z + first / freedom + second / freedom**2 + third / freedom**3 + fourth / freedom**4
