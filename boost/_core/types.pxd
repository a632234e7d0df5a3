"""The plain structures that the engine's stages pass to each other, and the formulas of a Newton leaf."""
from libc.math cimport fabs
from libc.stdint cimport int8_t, int32_t, uint8_t, uint16_t, uint32_t

ctypedef fused bin_t:
    uint8_t
    uint16_t

cdef enum:
    LEAF = -1
    # Histograms are padded to whole vectors of this many cells.
    LANES = 8
    SET_WORDS = 8

cdef struct Sums:
    double gradient
    double hessian
    double count

# A bit for each value of a byte.
cdef struct CodeSet:
    uint32_t words[SET_WORDS]

# A node of a growing tree. Bins up to `cut` go to `left`, the others to `left + 1`. If the split is `on_set`,
# `cut` numbers one of the tree's CodeSets instead, which has the codes that go left, the missing code included.
# Children follow their parent in the array. `tree.NODE` is the same layout for NumPy.
cdef struct Node:
    int32_t feature
    int32_t cut
    int32_t left
    int8_t missing_left
    int8_t on_set
    int8_t direction  # of a monotone constraint on the feature
    double gain

# One feature's histogram in one node. The sums are cumulative: cell i covers the bins up to and
# including its own, and any padding repeats the last cell. Rows that no cell covers are missing.
cdef struct FeatureSums:
    int feature
    int n_cells
    const double* gradient
    const double* hessian
    const double* count  # NULL unless rows are counted

cdef struct Penalty:
    double l1
    double l2

cdef struct Interval:
    double lower
    double upper


cdef inline bint contains(const CodeSet* codes, uint32_t code) noexcept nogil:
    return codes.words[code >> 5] >> (code & 31) & 1


cdef inline int padded(int n_cells) noexcept nogil:
    return (n_cells + LANES - 1) // LANES * LANES


cdef inline double newton_step(double gradient, double hessian, Penalty penalty,
                               Interval bounds) noexcept nogil:
    """The step within bounds that minimises G w + (H + l2) w² / 2 + l1 |w|."""
    cdef double shrunk = gradient - max(-penalty.l1, min(penalty.l1, gradient))
    return max(bounds.lower, min(bounds.upper, -shrunk / (hessian + penalty.l2)))


cdef inline double leaf_gain(double step, double gradient, double hessian, Penalty penalty) noexcept nogil:
    """Twice the loss that a step saves: T(G)² / (H + l2) for a Newton step that no bound held back."""
    return -(2 * (gradient * step + penalty.l1 * fabs(step)) + (hessian + penalty.l2) * step * step)


cdef inline void divide_bounds(Interval bounds, int direction, double left_step, double right_step,
                               Interval* children) noexcept nogil:
    """Keep the two subtrees of a monotone split on their own sides of the children's midpoint."""
    children[0] = children[1] = bounds
    if direction != 0:
        children[direction < 0].upper = children[direction > 0].lower = (left_step + right_step) / 2
