"""Davidson and Ravi's tests: ORs of protected values that cover the flagged and few others."""

from fairflag.descriptors.battery import descriptor_tests
from fairflag.descriptors.finding import find_descriptor
from fairflag.descriptors.frontiers import frontier
from fairflag.descriptors.presets import PRESETS
from fairflag.descriptors.results.battery import DescriptorTests, SettingTest
from fairflag.descriptors.results.descriptor import ChanceCount, DescriptorResult
from fairflag.descriptors.results.frontier import ChanceBand, Frontier, FrontierPoint, Measure
from fairflag.descriptors.terms import Descriptor, Term

__all__ = [
    "PRESETS",
    "ChanceBand",
    "ChanceCount",
    "Descriptor",
    "DescriptorResult",
    "DescriptorTests",
    "Frontier",
    "FrontierPoint",
    "Measure",
    "SettingTest",
    "Term",
    "descriptor_tests",
    "find_descriptor",
    "frontier",
]
