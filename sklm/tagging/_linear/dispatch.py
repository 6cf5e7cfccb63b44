"""The builds of the linear taggers' kernels that suit this processor."""

from typing import TYPE_CHECKING

from sklm._core.cpu import load_kernels

if TYPE_CHECKING:
    from sklm.tagging._linear import _kernels as kernels
    from sklm.tagging._linear import _lane_kernels as lane_kernels
    from sklm.tagging._linear import _loss_kernels as loss_kernels
    from sklm.tagging._linear import _product_kernels as product_kernels
    from sklm.tagging._linear import _search_kernels as search_kernels
    from sklm.tagging._linear import _solver_kernels as solver_kernels
else:
    kernels = load_kernels("sklm.tagging._linear._kernels")
    lane_kernels = load_kernels("sklm.tagging._linear._lane_kernels")
    loss_kernels = load_kernels("sklm.tagging._linear._loss_kernels")
    product_kernels = load_kernels("sklm.tagging._linear._product_kernels")
    search_kernels = load_kernels("sklm.tagging._linear._search_kernels")
    solver_kernels = load_kernels("sklm.tagging._linear._solver_kernels")

__all__ = [
    "kernels",
    "lane_kernels",
    "loss_kernels",
    "product_kernels",
    "search_kernels",
    "solver_kernels",
]
