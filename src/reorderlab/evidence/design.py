"""Whether a setup has the study's design, and which of its arms the candidate is compared with.

That arm is the *fallback*, since the rule falls back to it. It is the study's baseline, except
in records of our code without the arm `rabbit_boost`, such as those of release 0.2.0: their
fallback is Rabbit alone.
"""

from reorderlab.models.migration import LEGACY_STUDY_ORDERS
from reorderlab.models.record import RecordedSettings, Setup
from reorderlab.selector.rule import STUDY_KERNELS

BASELINE_ARM, PLAIN_ARM = "rabbit_boost", "rabbit"
BASELINE_NAME, PLAIN_NAME = "the baseline", "Rabbit alone"
_REQUIRED_ORDERS = {arm: arm for arm in ("original", BASELINE_ARM, "candidate")}


def get_fallback_arm(settings: RecordedSettings) -> str:
    """Return the arm that the study's ratios are over, if `settings` has the study's design."""
    return BASELINE_ARM if _REQUIRED_ORDERS.items() <= settings.arms.items() else PLAIN_ARM


def has_study_design(settings: RecordedSettings) -> bool:
    """Return True if `settings` has the study's arms and kernels, which its ratios need."""
    has_arms = any(
        orders.items() <= settings.arms.items()
        for orders in (_REQUIRED_ORDERS, LEGACY_STUDY_ORDERS)
    )
    return has_arms and settings.kernels == [*STUDY_KERNELS]


def has_published_baseline(settings: RecordedSettings) -> bool:
    """Return True if the fallback of `settings` is the study's baseline, and not Rabbit alone."""
    # With GraphBrew's binaries, release 0.2.0 gave the name `rabbit` to `8:boost`.
    is_baseline = get_fallback_arm(settings) == BASELINE_ARM or settings.engine == "graphbrew"
    return is_baseline and has_study_design(settings)


def has_plain_arm(settings: RecordedSettings) -> bool:
    """Return True if `settings` has Rabbit alone as an arm beside the baseline."""
    # GraphBrew's `8:csr` is another implementation, and not its `8:boost` without the wrapper.
    has_arm = settings.arms.get(PLAIN_ARM) == PLAIN_ARM and settings.engine == "reorderlab"
    return has_arm and get_fallback_arm(settings) == BASELINE_ARM


def describe_fallback(setup: Setup | None) -> str:
    """Return the name of what the study's ratios in `setup` are over."""
    return PLAIN_NAME if setup and not has_published_baseline(setup.settings) else BASELINE_NAME
