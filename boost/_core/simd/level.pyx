"""The vectorised loops. The build compiles this file once per CPU level; see kernel_table.pxd."""
from cpython.pycapsule cimport PyCapsule_New

from boost._core.kernel_table cimport Kernels

include "formulas.pxi"
include "pairs.pxi"
include "rows.pxi"
include "cells.pxi"
include "divide.pxi"
include "sets.pxi"
include "tiles.pxi"
include "buckets.pxi"
include "sweep.pxi"
include "shap.pxi"

cdef extern from *:
    """
    #if defined(__AVX512F__)
    #define VECTOR_BYTES 64
    #elif defined(__AVX2__)
    #define VECTOR_BYTES 32
    #else
    #define VECTOR_BYTES 16
    #endif
    """
    const int VECTOR_BYTES

cdef Kernels table = Kernels(
    vector_bytes=VECTOR_BYTES,
    has_shuffle=HAS_SHUFFLE,
    squared_error=squared_error,
    logistic=logistic,
    tweedie=tweedie,
    pinball=pinball,
    softmax=softmax,
    pair_lambdas=pair_lambdas,
    subsample=subsample,
    weigh=weigh,
    measure=measure,
    pack=pack,
    round_words=round_words,
    sum_squares=sum_squares,
    sum_by_node=sum_by_node,
    cumulate_packed=cumulate_packed,
    combine=combine,
    evaluate_cuts=evaluate_cuts,
    find_between=find_between,
    spread=spread,
    rank=rank,
    flag_members=flag_members,
    divide=divide,
    transpose=transpose,
    count_equal=count_equal,
    find_buckets=find_buckets,
    count_edges=count_edges,
    narrow_ranks=narrow_ranks,
    sweep=sweep,
    add_vectors=add_vectors,
    agree=agree,
    descend=descend,
    ascend=ascend,
    weigh_credit=weigh_credit,
    integrate=integrate,
)
TABLE = PyCapsule_New(&table, NULL, NULL)
