"""The table of vectorised loops, and the structures that they take."""
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from boost._core.types cimport CodeSet, Interval, Penalty, Sums

cdef enum:
    # A loss's formula takes at most this many rows.
    FORMULA_ROWS = 2048
    SWEPT_ROWS = 512
    # A lane of bytes ranks a feature among this many of its thresholds; 255 is NaN.
    LANE_CUTS = 254
    # Input is read this many rows at a time and, where it is stored by row, this many columns.
    TILE_ROWS = 256
    STRIP_COLUMNS = 8
    # Fewer edges than this can be searched as a tree, whose level k starts at position 2**k.
    TREE_EDGES = 32
    SHAP_ROWS = 128
    # `sum_by_node` takes at most this many rows. It spreads them over copies of each node's pair of sums,
    # because neighbouring rows often share a node and would wait for each other.
    SUMMED_ROWS = 1024
    NODE_COPIES = 4

# How large one output's gradients and Hessians are. Every field merges by sum, but for the two maxima.
cdef struct Magnitudes:
    double max_gradient
    double max_hessian
    double sum_gradient  # of absolute values
    double sum_hessian
    double n_rows  # with a positive Hessian: those in this round's sample
    double log_hessian  # sum of log2(h) over those rows
    double log_gradient  # sum of h log2|g| over rows with g != 0
    double log_gradient_weight  # sum of h over the same rows

# What evaluating the cuts of one feature in one node depends on.
cdef struct CutRules:
    Sums total
    Sums head  # goes left whatever the cut: the missing values, or nothing
    Penalty penalty
    Interval bounds
    double min_hessian
    double min_count
    double floor  # added to every gain: under bounds that exclude 0 a gain can be negative
    double bar  # a feature whose children gain less than this at every cut is skipped
    int direction
    bint plain  # no L1, bounds, direction or count

cdef struct Range:
    int start
    int end

# Equal buckets over a range of values.
cdef struct Grid:
    double origin
    double scale
    double last_bucket

# One query's rows, highest score first. `odds` is scratch.
cdef struct RankedQuery:
    int n_rows
    int top
    bint by_ndcg
    float* score
    float* odds
    float* gain
    float* discount
    float* gradient
    float* hessian

# Rows in `slot` move to `new_slot` if their byte in a lane, plus `shift`, exceeds `cut`, or else is in `members`.
cdef struct Sweep:
    const CodeSet* members  # NULL for a cut
    int32_t lane_start
    uint8_t slot
    uint8_t shift
    uint8_t cut
    uint8_t new_slot

# At one point of the SHAP integral: an edge's factor, and its credit times the point's weight. Each has a term
# for rows that satisfied the player's earlier splits, and a further one for those that satisfy this one too.
cdef struct Edge:
    double factor
    double factor_if_agreed
    double factor_if_agrees
    double weighted_if_agreed
    double weighted_if_agrees

ctypedef void (*RowFormula)(const double* y, const double* raw, Py_ssize_t n, double setting,
                            float* gradient, float* hessian) noexcept nogil

# The loops in simd/, as compiled for one CPU level. All levels give the same bits.
cdef struct Kernels:
    int vector_bytes
    bint has_shuffle  # without which testing a code against a set is not vectorised
    RowFormula squared_error
    RowFormula logistic
    RowFormula tweedie
    RowFormula pinball
    void (*softmax)(const double* y, const double* raw, Py_ssize_t n, Py_ssize_t n_classes, Py_ssize_t stride,
                    float correction, float* gradient, float* hessian) noexcept nogil
    double (*pair_lambdas)(RankedQuery query) noexcept nogil
    void (*subsample)(const float* weight, Py_ssize_t n, uint64_t key, const uint32_t* ids, double rate,
                      float* kept) noexcept nogil
    void (*weigh)(const float* weight, Py_ssize_t n, float* gradient, float* hessian) noexcept nogil
    void (*measure)(const float* gradient, const float* hessian, Py_ssize_t n, Magnitudes* magnitudes) noexcept nogil
    void (*pack)(const float* gradient, const float* hessian, Py_ssize_t n, Sums scale, int64_t* words,
                 Sums* total) noexcept nogil
    int64_t (*round_words)(const float* values, Py_ssize_t n, double scale, bint positive,
                           int64_t* words) noexcept nogil
    int64_t (*sum_squares)(const float* values, Py_ssize_t n, double scale) noexcept nogil
    void (*sum_by_node)(const float* gradient, const float* hessian, const int32_t* nodes, Py_ssize_t n,
                        Sums scale, int64_t* cells) noexcept nogil
    void (*cumulate_packed)(int64_t* cells, int n, Sums unit, bint add, double* gradient,
                            double* hessian) noexcept nogil
    void (*combine)(const double* first, const double* second, double sign, Py_ssize_t n,
                    double* out) noexcept nogil
    double (*evaluate_cuts)(const double* gradient, const double* hessian, const double* count, int n,
                            const CutRules* rules, double* gains) noexcept nogil
    Range (*find_between)(const double* rising, int n, double low, double high) noexcept nogil
    double (*spread)(const double* gradient, const double* hessian, int n, double mean, int* n_filled) noexcept nogil
    void (*rank)(const int32_t* keys, int n, uint8_t* order) noexcept nogil
    void (*flag_members)(const CodeSet* members, uint16_t* codes, Py_ssize_t n) noexcept nogil
    Py_ssize_t (*divide)(const uint16_t* codes, const uint16_t* rows, Py_ssize_t n, uint16_t first_right,
                         uint16_t n_right, uint16_t* front, uint16_t* back) noexcept nogil
    void (*transpose)(const char* data, bint single, Py_ssize_t stride, const Py_ssize_t* rows, Py_ssize_t start,
                      Py_ssize_t n, double* out) noexcept nogil
    Py_ssize_t (*count_equal)(const double* values, Py_ssize_t n, double wanted) noexcept nogil
    bint (*find_buckets)(const double* values, Py_ssize_t n, Grid grid, int32_t* buckets) noexcept nogil
    bint (*count_edges)(const double* values, Py_ssize_t n, const double* edges, const double* tree, int n_edges,
                        int32_t* found) noexcept nogil
    void (*narrow_ranks)(const int32_t* ranks, Py_ssize_t n, int32_t below, int32_t missing,
                         uint8_t* codes) noexcept nogil
    void (*sweep)(const Sweep* sweeps, int n_sweeps, const uint8_t* codes, uint8_t* slots) noexcept nogil
    void (*add_vectors)(const double* values, const int32_t* starts, Py_ssize_t n, Py_ssize_t width,
                        double* out) noexcept nogil
    void (*agree)(const double* x, double sign, double threshold, bint second, Py_ssize_t n,
                  const double* agreed, double* agrees) noexcept nogil
    void (*descend)(const Edge* edges, int n_points, Py_ssize_t n, const double* agreed, const double* agrees,
                    const double* above, double* below) noexcept nogil
    void (*ascend)(const Edge* edges, int n_points, Py_ssize_t n, const double* agreed, const double* agrees,
                   const double* below, double scale, bint first, double* above,
                   double* credited) noexcept nogil
    void (*weigh_credit)(const Edge* edges, int n_points, Py_ssize_t n, const double* agreed,
                         const double* agrees, double* credit) noexcept nogil
    void (*integrate)(const double* weights, int n_points, Py_ssize_t n, const double* total,
                      const double* credit, const double* other_credit, double* out) noexcept nogil


cdef inline int tree_levels(int n_edges) noexcept nogil:
    return 3 + (n_edges > 7) + (n_edges > 15)


cdef inline uint8_t lane_code(int32_t rank, int32_t below, int32_t missing) noexcept nogil:
    """A rank as the lane for those past `below` has it."""
    return 255 if rank == missing else max(0, min(<int32_t>LANE_CUTS, rank - below))
