"""Choose, once, the widest build of the vectorised loops that this CPU runs."""
import importlib
import os

from cpython.pycapsule cimport PyCapsule_GetPointer

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__) && !defined(_MSC_VER)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("bmi2"))
    #define HAS_AVX512 (HAS_AVX2 && HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    """
    const bint HAS_AVX2
    const bint HAS_AVX512

LEVELS = tuple([level for level, runs in {"avx512": HAS_AVX512, "avx2": HAS_AVX2, "baseline": True}.items() if runs])
LEVEL = os.environ.get("BOOST_CPU_LEVEL") or LEVELS[0]
if LEVEL not in LEVELS:
    raise RuntimeError(f"BOOST_CPU_LEVEL is {LEVEL!r}, but this CPU runs only {', '.join(LEVELS)}")

simd = (<Kernels*>PyCapsule_GetPointer(importlib.import_module(f"boost._core.simd_{LEVEL}").TABLE, NULL))[0]
VECTOR_BYTES = simd.vector_bytes
