"""The vectorised loops. The build compiles this file once per CPU level; see kernels.pxd."""
from cpython.pycapsule cimport PyCapsule_New

from boost._core.kernels cimport Kernels

include "formulas.pxi"
include "rows.pxi"
include "cells.pxi"
include "divide.pxi"
include "buckets.pxi"

cdef extern from *:
    """
    #ifdef __AVX512F__
    #define PANEL_WIDTH 32
    #else
    #define PANEL_WIDTH 16
    #endif
    """
    # Columns accumulated in one pass. Cores with AVX-512 have the caches for twice as many.
    const int PANEL_WIDTH

cdef Kernels table = Kernels(
    panel_width=PANEL_WIDTH,
    squared_error=squared_error,
    logistic=logistic,
    tweedie=tweedie,
    pinball=pinball,
    softmax=softmax,
    pair_lambdas=pair_lambdas,
    thin=thin,
    weigh=weigh,
    measure=measure,
    pack=pack,
    round_words=round_words,
    sum_by_node=sum_by_node,
    cumulate_packed=cumulate_packed,
    combine=combine,
    score_cuts=score_cuts,
    divide=divide,
    find_buckets=find_buckets,
)
TABLE = PyCapsule_New(&table, NULL, NULL)
