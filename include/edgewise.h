/* edgewise: parallel primitives for graphs and columns, on the CPU and on CUDA devices.
 *
 * Determinism  Outputs are bitwise deterministic: the same inputs and seed give the same output, in
 *              the same order, on every device and with any thread count.
 * Inputs       Inputs are borrowed for the duration of the call and never modified. They must be
 *              on the context's device.
 * Outputs      Output arrays are passed as ew_array pointers. If `data` is NULL, the library
 *              allocates the array and the caller frees it with ew_array_destroy. Otherwise `data`
 *              is the caller's buffer and `len` is its capacity. In both cases `len` is set to the
 *              length of the result. Ids, row indexes and counts are EW_INT64 unless the caller
 *              sets `type` to EW_INT32, which is an error if the values could overflow it.
 * Options      A zero-initialized options struct, or a NULL `options`, selects the defaults.
 * Errors       A function that fails returns a status other than EW_OK, and ew_message describes
 *              the error. It leaks no memory, and the context remains usable.
 * Streams      Work is enqueued on the context's stream and is complete when the function returns.
 *              The exceptions are described as asynchronous.
 * Threads      A context must not be used by two threads at once. Graphs and indexes are immutable,
 *              may be shared by the contexts of one device, and may outlive the context that
 *              created them.
 */
#ifndef EDGEWISE_H
#define EDGEWISE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef EW_API
#define EW_API __attribute__((visibility("default")))
#endif

#define EW_VERSION "0.2.0"

/* Inclusive upper limits. */
#define EW_MAX_ROWS INT64_C(4294967294)    /* rows of a column; nodes or edges of a graph */
#define EW_MAX_COLUMNS INT64_C(4294967296) /* target nodes of a bipartite graph */
#define EW_MAX_THREADS 1024                /* threads of a CPU context */
#define EW_MAX_FIELDS 16                   /* fields of a tuple column */
#define EW_MAX_HOPS 32                     /* hops of a sampled subgraph */
#define EW_MAX_TYPES 65536                 /* node types or relations of a heterogeneous sample */
#define EW_MAX_CUTOFFS 16                  /* values of K for Hits@K or a ranking metric */

/* ---- Arrays ---- */

typedef enum {
    EW_DEFAULT_TYPE, /* in an output, selects the function's default type */
    EW_BOOL,         /* one byte per element; any nonzero value is true */
    EW_INT8,
    EW_INT16,
    EW_INT32,
    EW_INT64,
    EW_UINT8,
    EW_UINT16,
    EW_UINT32,
    EW_UINT64,
    EW_FLOAT16,
    EW_BFLOAT16,
    EW_FLOAT32,
    EW_FLOAT64,

    /* Valid only in an ew_column, with Arrow's layouts. Strings may contain arbitrary bytes. */
    EW_DECIMAL128,   /* two's complement, low 64 bits first; aligned to 8 bytes */
    EW_STRING,       /* `len` + 1 32-bit offsets into one buffer */
    EW_LARGE_STRING, /* `len` + 1 64-bit offsets into one buffer */
    EW_STRING_VIEW   /* 16-byte views into any number of buffers */
} ew_type;

/* Returns the name of `type` as a static string, or "unknown". */
EW_API const char *ew_type_name(ew_type type);

/* Returns the size in bytes of an element of `type`; for strings, that of an offset or view. */
EW_API int ew_type_width(ew_type type);

/* A contiguous array of `len` elements, aligned to its type. A zero-initialized ew_array omits an
 * optional input. */
typedef struct {
    void *data;
    int64_t len;
    ew_type type;
} ew_array;

/* A nullable column. A value is missing if it is null or NaN. -0.0 equals 0.0. */
typedef struct ew_column {
    ew_array values;
    const uint8_t *validity; /* Arrow validity bitmap (LSB first, 0 is null), or NULL if no nulls */
    int64_t validity_offset; /* the bit index of row 0 in `validity` */
    int scale;               /* an element represents value / 10^scale, as for decimals and times */

    /* The data buffers of a string column. `buffers` is a host array of device arrays. */
    const ew_array *buffers;
    int buffer_count;

    /* If `fields` is set, the column is a tuple of these columns and its other members are ignored.
     * A row is missing if any field is. With `match_missing`, rows are compared field by field. */
    const struct ew_column *fields;
    int field_count;
} ew_column;

/* ---- Contexts ---- */

typedef enum {
    EW_OK,
    EW_INVALID,      /* an argument has an invalid value or exceeds a limit */
    EW_WRONG_TYPE,   /* an array has an unsupported type */
    EW_OUT_OF_RANGE, /* an id is out of range */
    EW_TOO_SMALL,    /* the result exceeds the capacity of the caller's buffer */
    EW_NO_MEMORY,    /* an allocation failed or would exceed the device's memory */
    EW_DEVICE_ERROR, /* CUDA is unavailable or reported an error */
    EW_CANCELLED     /* the cancellation callback returned true */
} ew_status;

typedef enum { EW_CPU, EW_CUDA } ew_device;

/* A custom allocator for the context's device. `allocate` returns `bytes` bytes aligned to 16, or
 * NULL on failure. Both functions are ordered on `stream`, like cudaMallocAsync and cudaFreeAsync.
 * The allocator must outlive every allocation made through it. */
typedef struct {
    void *(*allocate)(void *user, size_t bytes, void *stream);
    void (*release)(void *user, void *data, size_t bytes, void *stream);
    void *user;
} ew_allocator;

/* The default thread count is the least of the cores in the affinity mask, the cgroup's CPU quota
 * and the environment variable OMP_NUM_THREADS. */
typedef struct {
    ew_device device;
    int device_id;          /* CUDA only: the device ordinal */
    int threads;            /* CPU only: the thread count, or 0 for the default */
    ew_allocator allocator; /* if zeroed, a pool that caches free memory between calls */
} ew_config;

typedef struct ew_context ew_context;

/* Creates a context from `config`, which may be NULL. `*context` is set even on failure, so that
 * ew_message can describe the error, and must be destroyed in either case. It is NULL only if the
 * host is out of memory. A CPU context remains usable in a forked child process. */
EW_API ew_status ew_context_create(const ew_config *config, ew_context **context);

/* Frees `context`, which may be NULL. Arrays, graphs and indexes that it created remain valid. */
EW_API void ew_context_destroy(ew_context *context);

/* Returns the error message of the last call on `context`. It is valid until the next call. */
EW_API const char *ew_message(const ew_context *context);

/* Returns the number of CUDA devices, or 0 without a driver or the CUDA back end. Initializes CUDA
 * in the calling process. */
EW_API int ew_cuda_device_count(void);

/* Enqueues subsequent calls on `stream`, a cudaStream_t. The default is the legacy default stream.
 */
EW_API void ew_set_stream(ew_context *context, void *stream);

/* Returns a buffer of `len` elements of `type` for `output`, or NULL on failure. */
typedef void *(*ew_output_allocator)(void *user, ew_array *output, ew_type type, int64_t len);

/* Allocates subsequent outputs with `allocate`, which receives `user`, so that they can be arrays
 * of the caller's framework. The caller owns these buffers, even if the call then fails. A NULL
 * `allocate` restores the context's allocator. */
EW_API void ew_set_output_allocator(ew_context *context, ew_output_allocator allocate, void *user);

/* Returns true to cancel the running call. */
typedef bool (*ew_cancellation_callback)(void *user);

/* Makes subsequent calls poll `should_cancel`, which receives `user`, or nothing if it is NULL.
 * Once it returns true, the call stops and fails with EW_CANCELLED, like with any other error. The
 * contents of the caller's output buffers are then unspecified.
 *
 * The callback runs on the calling thread and must not use `context`. It may run more than once a
 * microsecond, so it should only read a flag or a clock. A short call may finish without it. */
EW_API void ew_set_cancellation_callback(ew_context *context,
                                         ew_cancellation_callback should_cancel, void *user);

/* Allocates an uninitialized `array` of `len` elements of `type` on the context's device. */
EW_API ew_status ew_array_create(ew_context *context, ew_type type, int64_t len, ew_array *array);

/* Frees a library-allocated `array` and zeroes the struct. `context` may be any context with the
 * same device and allocator as the one that allocated it, which need not exist any more. */
EW_API void ew_array_destroy(ew_context *context, ew_array *array);

/* Copies `from` to the output `to`. `from`, and `to` if it is the caller's buffer, may each be on
 * the host or on the context's device. */
EW_API ew_status ew_array_copy(ew_context *context, ew_array from, ew_array *to);

/* ---- Hash index ----
 *
 * Probes whose numeric type differs from that of the keys are compared by exact value. */

typedef struct ew_index ew_index;

typedef struct {
    bool match_missing; /* missing values equal each other; by default they match nothing */
    uint64_t seed;      /* the hash salt, which affects no result; 0 selects a random salt */
} ew_index_options;

/* Builds an `index` of `keys`. The index keeps no reference to `keys`. */
EW_API ew_status ew_index_create(ew_context *context, ew_column keys,
                                 const ew_index_options *options, ew_index **index);

/* Frees `index`, which may be NULL. */
EW_API void ew_index_destroy(ew_index *index);

/* Sets found[i] (EW_BOOL) to whether `index` has a key equal to probes[i]. */
EW_API ew_status ew_index_contains(ew_context *context, const ew_index *index, ew_column probes,
                                   ew_array *found);

/* Sets counts[i] to the number of keys of `index` that equal probes[i]. */
EW_API ew_status ew_index_count(ew_context *context, const ew_index *index, ew_column probes,
                                ew_array *counts);

/* Sets rows[i] to the lowest row of `index` whose key equals probes[i], or to -1. */
EW_API ew_status ew_index_find_first(ew_context *context, const ew_index *index, ew_column probes,
                                     ew_array *rows);

/* Computes the inner join of `probes` and `index` as the pairs (probe_rows[i], key_rows[i]), sorted
 * by probe row and then key row. If the keys have duplicates, the first join sorts their rows and
 * caches the result in `index`. */
EW_API ew_status ew_index_join(ew_context *context, const ew_index *index, ew_column probes,
                               ew_array *probe_rows, ew_array *key_rows);

/* Like ew_index_join, but a probe without a match has one pair, whose key row is -1. */
EW_API ew_status ew_index_left_join(ew_context *context, const ew_index *index, ew_column probes,
                                    ew_array *probe_rows, ew_array *key_rows);

/* Computes the pairs of ew_index_left_join, followed by (-1, row) for each row of `index` without a
 * match, in ascending order. */
EW_API ew_status ew_index_outer_join(ew_context *context, const ew_index *index, ew_column probes,
                                     ew_array *probe_rows, ew_array *key_rows);

/* Sets `*size` to the number of pairs in the inner join of `probes` and `index`. */
EW_API ew_status ew_index_join_size(ew_context *context, const ew_index *index, ew_column probes,
                                    int64_t *size);

/* Sets found[i] (EW_BOOL) to whether `keys` contains probes[i]. Faster than building an index that
 * is probed only once. */
EW_API ew_status ew_isin(ew_context *context, ew_column probes, ew_column keys,
                         const ew_index_options *options, ew_array *found);

/* Numbers the distinct `values` in order of first appearance, and sets codes[i] to the number of
 * values[i], or to -1 if it is missing. `uniques` receives each distinct value and `first_rows` the
 * row of its first appearance. Either may be NULL; `uniques` must be NULL for strings, decimals and
 * tuples. */
EW_API ew_status ew_factorize(ew_context *context, ew_column values,
                              const ew_index_options *options, ew_array *codes, ew_array *uniques,
                              ew_array *first_rows);

/* Sets counts[code] to the number of rows of `column` that ew_factorize gives that code. `uniques`
 * and `first_rows` are as in ew_factorize. */
EW_API ew_status ew_count_values(ew_context *context, ew_column column,
                                 const ew_index_options *options, ew_array *counts,
                                 ew_array *uniques, ew_array *first_rows);

/* The row of each distinct value that is not a duplicate. With EW_KEEP_NONE, all rows of a value
 * are duplicates if it has more than one. */
typedef enum { EW_KEEP_FIRST, EW_KEEP_LAST, EW_KEEP_NONE } ew_keep_rule;

/* Sets is_duplicate[i] (EW_BOOL) to whether column[i] equals an earlier row (EW_KEEP_FIRST), a
 * later row (EW_KEEP_LAST) or any other row (EW_KEEP_NONE). With `match_missing`, this is
 * pandas.Series.duplicated. */
EW_API ew_status ew_find_duplicates(ew_context *context, ew_column column, ew_keep_rule keep,
                                    const ew_index_options *options, ew_array *is_duplicate);

/* ---- Rank ---- */

/* The `method` and `na_option` arguments of pandas.Series.rank. */
typedef enum { EW_AVERAGE, EW_FIRST, EW_MIN, EW_MAX, EW_DENSE } ew_tie_rule;
typedef enum { EW_MISSING_KEEP, EW_MISSING_TOP, EW_MISSING_BOTTOM } ew_missing_rule;

typedef struct {
    ew_tie_rule ties;
    ew_missing_rule missing;
    bool descending;
    bool percent; /* divide by the number of ranked rows, or of distinct values with EW_DENSE */
    const ew_column *by; /* optional group keys; a row whose key is missing is not ranked */
    int64_t segment;     /* if nonzero, rank within each run of this many rows; excludes `by` */
} ew_rank_options;

/* Sets ranks[i] to the 1-based rank of values[i], as pandas does. `ranks` is EW_FLOAT64 by default
 * and may be EW_FLOAT32; unranked rows are NaN. Without EW_AVERAGE and `percent` it may also be
 * EW_INT32 or EW_INT64; unranked rows are then 0. */
EW_API ew_status ew_rank(ew_context *context, ew_column values, const ew_rank_options *options,
                         ew_array *ranks);

/* ---- Graphs ----
 *
 * A graph owns its CSR arrays and keeps each row sorted by column. An undirected edge is stored in
 * the rows of both endpoints, under one id. */

typedef struct ew_graph ew_graph;

typedef struct {
    bool undirected;
    bool sized;     /* use `nodes`; by default the node count is inferred from the input */
    bool bipartite; /* edges go from `nodes` sources to `columns` targets; requires `sized` */
    int64_t nodes;
    int64_t columns;
    ew_array weights;    /* optional: one per input edge, of any numeric type */
    ew_array times;      /* optional: one per input edge, of any numeric type */
    ew_array node_times; /* optional, instead of `times`: one per target node */

    /* ew_graph_from_csr only. */
    ew_array edge_ids; /* optional: the edge id of each element of `columns` */
    int64_t id_bound;  /* an exclusive upper bound on `edge_ids` */

    /* ew_graph_from_edges with `undirected` only: the input lists each edge in both directions, as
     * it does for ew_graph_from_csr. */
    bool symmetric;

    /* ew_graph_from_csr only: the graph may refer to `columns`, `weights` and `times` instead of
     * copying them. They must then stay valid and unchanged until the graph is destroyed. */
    bool zero_copy;
} ew_graph_options;

/* Builds a `graph` with an edge from src[i] to dst[i], whose id is i. Self-loops and parallel edges
 * are kept. */
EW_API ew_status ew_graph_from_edges(ew_context *context, ew_array src, ew_array dst,
                                     const ew_graph_options *options, ew_graph **graph);

/* Builds a `graph` from the CSR arrays `offsets` and `columns`, whose rows may be unsorted. An
 * edge's id is its index in `columns`. An undirected input must list each edge in both rows, with
 * equal weights and times, and each self-loop once; the smaller of the two indexes is the id.
 *
 * With `options->edge_ids` this is the inverse of ew_graph_export. Different edges must have
 * different ids. Both rows of an undirected edge must give it the same id, and must list parallel
 * edges in the same order. */
EW_API ew_status ew_graph_from_csr(ew_context *context, ew_array offsets, ew_array columns,
                                   const ew_graph_options *options, ew_graph **graph);

/* Builds `simple`, a copy of `graph` without self-loops and parallel edges. Each set of parallel
 * edges becomes one edge with the minimum weight, that edge's id, and the set's earliest time. */
EW_API ew_status ew_graph_simplify(ew_context *context, const ew_graph *graph, ew_graph **simple);

/* Builds `reversed`, the transpose of `graph`. Edges keep their ids, weights and times. A bipartite
 * graph swaps its sources and targets, and loses its node times. */
EW_API ew_status ew_graph_reverse(ew_context *context, const ew_graph *graph, ew_graph **reversed);

/* Builds a `copy` of `graph` on the device of the context `to`. `from` is a context on the device
 * of `graph`. Errors are reported through `to`. */
EW_API ew_status ew_graph_copy(ew_context *to, ew_context *from, const ew_graph *graph,
                               ew_graph **copy);

/* Builds `pinned`, a copy of `graph` in pinned host memory that CPU contexts and contexts on any
 * GPU read directly. Graphs and cached structures that are derived from it are pinned too. */
EW_API ew_status ew_graph_pin(ew_context *context, const ew_graph *graph, ew_graph **pinned);

/* Frees `graph`, which may be NULL, and its cached structures. */
EW_API void ew_graph_destroy(ew_graph *graph);

typedef struct {
    int64_t nodes, columns; /* source and target counts; equal unless the graph is bipartite */
    int64_t edges;          /* an undirected edge counts once */
    int64_t loops;          /* the number of self-loops */
    int64_t max_degree;
    bool undirected, bipartite;
    bool pinned;
    ew_type weight_type, time_type, node_time_type; /* EW_DEFAULT_TYPE if absent */
    int64_t id_bound;                               /* an exclusive upper bound on edge ids */
} ew_graph_info;

/* Returns the sizes and properties of `graph`. */
EW_API ew_graph_info ew_graph_describe(const ew_graph *graph);

typedef enum {
    EW_OFFSETS,
    EW_COLUMNS,
    EW_EDGE_IDS,
    EW_WEIGHTS,
    EW_TIMES,
    EW_NODE_TIMES,
    EW_DEGREES /* the length of each row */
} ew_graph_field;

/* Copies `field` of `graph` to `array`. Edge ids, weights and times have one element per element of
 * EW_COLUMNS. A field that the graph does not have is an error. */
EW_API ew_status ew_graph_export(ew_context *context, const ew_graph *graph, ew_graph_field field,
                                 ew_array *array);

/* Writes each edge of `graph` once to `src` and `dst`, in order of edge id. An undirected edge has
 * src <= dst. */
EW_API ew_status ew_graph_get_edges(ew_context *context, const ew_graph *graph, ew_array *src,
                                    ew_array *dst);

/* Sets found[i] (EW_BOOL) to whether `graph` has an edge from src[i] to dst[i]. It is false if an
 * endpoint is out of range. */
EW_API ew_status ew_has_edges(ew_context *context, const ew_graph *graph, ew_array src,
                              ew_array dst, ew_array *found);

/* ---- Spanning forest ----
 *
 * These functions ignore edge directions. Target t of a bipartite graph is node `nodes + t`. */

typedef struct {
    bool maximum;    /* compute the maximum spanning forest */
    ew_array labels; /* optional: a node id per node; nodes with equal labels start out connected */
    bool capped;     /* stop after `max_rounds` Boruvka rounds; resume by passing the labels back */
    int64_t max_rounds;
    bool symmetric; /* output each edge in both directions, still sorted by (src, dst) */
} ew_forest_options;

typedef struct {
    ew_array src, dst; /* src < dst, sorted by (src, dst) */
    ew_array weights;  /* bitwise copies of the input; EW_FLOAT32 ones if it is unweighted */
    ew_array edge_ids;
    ew_array labels; /* for each node, the smallest node of its component */
} ew_forest;

/* Computes the minimum spanning `forest` of `graph`. Edges are ordered by (weight, smaller
 * endpoint, larger endpoint, id), so the forest is unique. A NaN weight is an error. */
EW_API ew_status ew_spanning_forest(ew_context *context, const ew_graph *graph,
                                    const ew_forest_options *options, ew_forest *forest);

/* Like ew_spanning_forest, for the edges (src[i], dst[i]). `shape` supplies the node count and the
 * weights. It may be NULL and must not be bipartite. */
EW_API ew_status ew_spanning_forest_of_edges(ew_context *context, ew_array src, ew_array dst,
                                             const ew_graph_options *shape,
                                             const ew_forest_options *options, ew_forest *forest);

/* Computes the single-linkage clustering of `graph`, with weights as distances. `matrix` is SciPy's
 * linkage matrix: EW_FLOAT64, row-major, with nodes - 1 rows of 4. Components are merged last, at
 * an infinite distance. A negative distance is an error. */
EW_API ew_status ew_single_linkage(ew_context *context, const ew_graph *graph, ew_array *matrix);

/* Sets labels[u] to the smallest node of u's component in `graph`, and `*count` to the number of
 * components. `labels` and `count` may each be NULL. */
EW_API ew_status ew_connected_components(ew_context *context, const ew_graph *graph,
                                         ew_array *labels, int64_t *count);

/* ---- Neighbor sampling ----
 *
 * A node's candidates are its outgoing edges that pass the time and exclusion filters. By default
 * min(fanout, candidate count) of them are sampled uniformly without replacement; a fanout of -1
 * selects all. The sample depends on (seed, hop, node), not on the node's index in the batch. The
 * first call with weights, times or exclusions builds a structure that is cached in the graph. */

typedef enum {
    EW_SAMPLED,      /* the sampled edges */
    EW_INDUCED,      /* every candidate edge between the sampled nodes, in order of `src` */
    EW_BIDIRECTIONAL /* the sampled pairs and their reverses, deduplicated, sorted by (src, dst) */
} ew_subgraph_edges;

typedef struct {
    uint64_t seed;
    bool weighted; /* successive sampling in proportion to edge weight; weight 0 is never sampled */
    bool replace;  /* with replacement: exactly `fanout` samples if there is any candidate */
    bool disjoint; /* sample each root independently, with its own copy of each node it reaches */
    ew_subgraph_edges edges;
    bool without_sources, without_edge_ids; /* do not write these outputs */
    ew_array exclude;                       /* optional: ids of edges that are not candidates */

    /* Optional: one time per root. A candidate's time must be <= its root's. Implies `disjoint`
     * for subgraphs, and is required by the fields below. */
    ew_array times;
    bool before;        /* a candidate's time must be < its root's */
    bool latest;        /* only the `fanout` most recent edges are candidates */
    bool windowed;      /* a candidate's time must be >= its root's minus the window */
    int64_t window;     /* the window for integer times */
    double real_window; /* the window for floating-point times */
} ew_sample_options;

typedef struct {
    ew_array offsets; /* always EW_INT64; nodes[i] has the edges [offsets[i], offsets[i + 1]) */
    ew_array neighbors;
    ew_array sources; /* for each edge, the index of its source in `nodes` */
    ew_array edge_ids;
} ew_neighbors;

/* Samples up to `fanout` outgoing edges of each of `nodes` in `graph`, and writes them to `sample`.
 * `options->edges` must be EW_SAMPLED. */
EW_API ew_status ew_sample_neighbors(ew_context *context, const ew_graph *graph, ew_array nodes,
                                     int64_t fanout, const ew_sample_options *options,
                                     ew_neighbors *sample);

typedef struct {
    ew_array ids;   /* the roots, duplicates included, then the other nodes by first appearance */
    ew_array roots; /* if disjoint, the index of each node's root */
    int64_t per_hop[EW_MAX_HOPS + 1]; /* the root count, then the new nodes of each hop */
} ew_sampled_nodes;

typedef struct {
    ew_array src, dst; /* indexes into the sampled nodes; `src` is the expanded node */
    ew_array ids;
    int64_t per_hop[EW_MAX_HOPS]; /* the edges sampled in each hop, whatever `options->edges` is */
} ew_sampled_edges;

typedef struct {
    ew_sampled_nodes nodes;
    ew_sampled_edges edges;
} ew_subgraph;

/* Samples a `subgraph` of `hops` hops from `roots`. Hop h expands the nodes that the previous hop
 * added, with fanouts[h]. `fanouts` is a host array, and `graph` must not be bipartite. */
EW_API ew_status ew_sample_subgraph(ew_context *context, const ew_graph *graph, ew_array roots,
                                    const int64_t *fanouts, int hops,
                                    const ew_sample_options *options, ew_subgraph *subgraph);

/* One edge type of a heterogeneous graph. */
typedef struct {
    const ew_graph *graph;
    int from, to;           /* the node types of the graph's sources and targets */
    const int64_t *fanouts; /* a host array with one fanout per hop */
    ew_array exclude;       /* optional: ids of edges that are not candidates */
    ew_array exclude_roots; /* optional, if disjoint: the only root that exclude[i] applies to */
} ew_relation;

/* Like ew_sample_subgraph, for a heterogeneous graph. `roots` and `nodes` have `types` elements,
 * and `relations` and `edges` have `relation_count`. Each hop samples the relations in order. Roots
 * are numbered consecutively across the node types, and `options->times` follows that numbering. A
 * relation without weights is sampled uniformly, and one without times is not filtered by time.
 * Exclusions are per relation, so `options->exclude` must be empty. */
EW_API ew_status ew_sample_heterogeneous(ew_context *context, const ew_array *roots, int types,
                                         const ew_relation *relations, int relation_count, int hops,
                                         const ew_sample_options *options, ew_sampled_nodes *nodes,
                                         ew_sampled_edges *edges);

/* The output and workspace capacities that ew_sample_subgraph_into requires. */
typedef struct {
    int64_t nodes, edges, workspace_bytes;
} ew_subgraph_room;

typedef struct {
    int64_t nodes, edges; /* the lengths of the outputs */
    int64_t nodes_per_hop[EW_MAX_HOPS + 1], edges_per_hop[EW_MAX_HOPS];
    int64_t bad_root, bad_time, bad_exclusion; /* the index of the first invalid element, or -1 */
} ew_subgraph_sizes;

/* The device buffers of ew_sample_subgraph_into. */
typedef struct {
    ew_array workspace;       /* EW_UINT8, aligned to 16 bytes */
    const uint64_t *seed;     /* if NULL, `options->seed` is used */
    ew_subgraph_sizes *sizes; /* output */
} ew_capture;

/* Computes `bounds` for an ew_sample_subgraph_into call with the same `graph`, `fanouts`, `hops`,
 * `options` and number of `roots`. Also builds the cached structures that the call needs. */
EW_API ew_status ew_subgraph_bounds(ew_context *context, const ew_graph *graph, ew_array roots,
                                    const int64_t *fanouts, int hops,
                                    const ew_sample_options *options, ew_subgraph_room *bounds);

/* Like ew_sample_subgraph, but asynchronous and without allocation, so a CUDA graph can capture it.
 * The arrays of `subgraph` and `capture.workspace` are the caller's buffers, sized by
 * ew_subgraph_bounds. `roots`, the times, the exclusions and `capture.seed` are read when the work
 * executes, and `capture.sizes` then receives the output lengths and any input errors.
 * `options->edges` must be EW_SAMPLED. */
EW_API ew_status ew_sample_subgraph_into(ew_context *context, const ew_graph *graph, ew_array roots,
                                         const int64_t *fanouts, int hops,
                                         const ew_sample_options *options, ew_capture capture,
                                         ew_subgraph *subgraph);

/* Writes the `ids` of all edges of `graph` from src[i] to dst[i], in order of i, for use as
 * `exclude`. `times` is optional, and restricts pair i to edges whose time is times[i]. A pair with
 * an endpoint out of range matches no edge. */
EW_API ew_status ew_find_edges(ew_context *context, const ew_graph *graph, ew_array src,
                               ew_array dst, ew_array times, ew_array *ids);

/* Like ew_find_edges, and also sets pair_indexes[j] to the index i of the pair that ids[j] matches.
 */
EW_API ew_status ew_match_edges(ew_context *context, const ew_graph *graph, ew_array src,
                                ew_array dst, ew_array times, ew_array *pair_indexes,
                                ew_array *ids);

/* ---- Random walks and personalized PageRank ----
 *
 * These functions follow outgoing edges, and count parallel edges and self-loops. The graph must
 * not be bipartite. */

typedef struct {
    uint64_t seed;
    bool weighted; /* choose an edge in proportion to its weight */

    /* node2vec: after a step from t, an edge to t has its weight divided by `p`, and an edge to
     * any other node that t has no edge to has it divided by `q`. */
    bool biased;
    double p, q;

    /* Optional: one time per walk. The first edge is earlier than that time, and each other edge is
     * earlier than its predecessor. Requires p = q = 1. */
    ew_array times;
} ew_walk_options;

/* Samples an independent walk of `length` steps from each of `starts`. `walks` is a row-major
 * matrix with `length` + 1 nodes per walk, padded with -1 after a node without a candidate edge. A
 * large call builds tables that are cached in the graph. */
EW_API ew_status ew_sample_walks(ew_context *context, const ew_graph *graph, ew_array starts,
                                 int64_t length, const ew_walk_options *options, ew_array *walks);

typedef struct {
    ew_array offsets; /* always EW_INT64; source i has the elements [offsets[i], offsets[i + 1]) */
    ew_array nodes;   /* by descending score, then by ascending id */
    ew_array scores;  /* EW_FLOAT64 */
} ew_ppr;

/* Approximates the personalized PageRank of each of `sources`, with the restart probability `alpha`
 * in [1e-4, 1] and the tolerance `epsilon` in [1e-12, 1]. On an undirected graph each score, which
 * is 0 if omitted, is at most epsilon * degree below the exact one. A row has at most `top`
 * elements, unless that is -1. Weights are ignored, and a walk ends at a node without edges. */
EW_API ew_status ew_compute_ppr(ew_context *context, const ew_graph *graph, ew_array sources,
                                double alpha, double epsilon, int64_t top, ew_ppr *ppr);

/* ---- Negative sampling ----
 *
 * By default, negatives are sampled uniformly without replacement from the node pairs that are
 * neither edges nor self-loops. The first call may build a structure that is cached in the graph.
 * Calls with the same seed are independent if they differ in the graph's edges, `count` or `nodes`.
 */

/* The behavior if fewer than `count` negatives exist. */
typedef enum {
    EW_SHORT_ERROR, /* fail, and report how many exist */
    EW_SHORT_FEWER, /* return those that exist; per-node rows are padded with -1 */
    EW_SHORT_PAD    /* pad with pairs that may be edges */
} ew_shortfall;

/* Node weights that are prepared for sampling. A call with a weight array reads all of it, and one
 * with a table does not. A table is immutable and may be shared like a graph. */
typedef struct ew_weight_table ew_weight_table;

/* Creates a `table` from a copy of `weights`, which must be finite and non-negative. */
EW_API ew_status ew_weight_table_create(ew_context *context, ew_array weights,
                                        ew_weight_table **table);

/* Frees `table`, which may be NULL. */
EW_API void ew_weight_table_destroy(ew_weight_table *table);

typedef struct {
    uint64_t seed;
    bool repeats;   /* sample with replacement */
    bool hard;      /* per-node only: prefer nodes two hops away, or three if bipartite */
    bool unchecked; /* skip the edge test, so edges may be sampled too */
    ew_shortfall if_short;
    ew_array weights;        /* optional: a sampling weight per target node */
    ew_array source_weights; /* optional, ew_sample_negatives only: one per source node */

    /* Optional, in place of those arrays and with the same result. */
    const ew_weight_table *weight_table, *source_weight_table;

    /* Optional, ew_sample_negatives_for only: one time per node, of the kind of the graph's edge
     * times. Only edges at exactly that time are then excluded. Excludes `hard` and weights. */
    ew_array times;
    double historical;       /* the fraction of a row to sample from the node's earlier targets */
    const ew_graph *history; /* optional: its edges, at any time, define the earlier targets */
} ew_negative_options;

/* Samples `count` negatives of `graph` as the pairs (src[i], dst[i]), in random order. An
 * undirected pair has a random orientation. */
EW_API ew_status ew_sample_negatives(ew_context *context, const ew_graph *graph, int64_t count,
                                     const ew_negative_options *options, ew_array *src,
                                     ew_array *dst);

/* Samples `count` non-neighbors in `graph` for each of `nodes`. `dst` is a row-major matrix with a
 * row per element of `nodes`. Rows are sampled independently. */
EW_API ew_status ew_sample_negatives_for(ew_context *context, const ew_graph *graph, ew_array nodes,
                                         int64_t count, const ew_negative_options *options,
                                         ew_array *dst);

/* ---- Batch pipeline ----
 *
 * A pipeline produces a training batch in three stages, between which the host is free. It owns the
 * batch's temporary memory, so each stage may use any context of its device and allocator, and
 * any stream. A stage follows the previous one in stream order, without blocking the host. */

typedef struct ew_pipeline ew_pipeline;

/* Creates a `pipeline`, which holds one batch at a time. */
EW_API ew_status ew_pipeline_create(ew_context *context, ew_pipeline **pipeline);

/* Frees `pipeline`, which may be NULL. Call ew_pipeline_reset first if it may have pending work. */
EW_API void ew_pipeline_destroy(ew_pipeline *pipeline);

/* The negative links of a batch, which are sampled with replacement. */
typedef struct {
    const ew_graph *graph; /* the pairs that are not negatives; NULL for no negatives */
    int64_t count;
    bool keep_sources; /* negative j has the source of link j modulo the link count */
    const ew_weight_table *source_weights, *target_weights; /* optional */

    /* Optional, both or neither: bipartite graphs of one row with an edge to each node, with the
     * nodes' times and weights, if any. A negative with a node that is later than its link is
     * resampled from them. */
    const ew_graph *source_timeline, *target_timeline;
} ew_batch_negatives;

typedef struct {
    const ew_relation *relations; /* as in ew_sample_heterogeneous, but without `exclude` */
    int types, relation_count, hops;
    ew_sample_options options; /* `times` has one element per input; no output can be omitted */

    /* The inputs are the nodes `sources`, or the links from `sources` to `targets`. */
    ew_array sources, targets;
    int source_type, target_type;
    ew_array indexes; /* optional: the inputs of this batch; by default all */

    /* For links. The roots are the sources and then the targets, each followed by those of the
     * negatives. Unless the batch is disjoint, the roots of each type are sorted and distinct. */
    ew_batch_negatives negatives;

    /* Optional, a host array: for each relation, whether it excludes the edges between the ends of
     * the links. With edge times, only those at the link's time are excluded. In a disjoint batch,
     * they are excluded only for the link's own roots. */
    const bool *excludes_links;
} ew_batch_request;

/* Starts to sample a batch, and discards the previous one. It is asynchronous, so the arrays and
 * graphs of `request` must stay valid until ew_pipeline_wait, which also reports invalid ids. */
EW_API ew_status ew_pipeline_sample(ew_context *context, ew_pipeline *pipeline,
                                    const ew_batch_request *request);

/* Waits for the sampling, and writes a row-major matrix of `size_count` elements to `sizes` on the
 * host. It has hops + 1 columns, and a row for each node type and then for each relation. A node
 * type has its root count and the new nodes of each hop, and a relation has the edges of each hop
 * and a zero. Induced and bidirectional edges are all in the first column. */
EW_API ew_status ew_pipeline_wait(ew_context *context, ew_pipeline *pipeline, int64_t *sizes,
                                  int64_t size_count);

typedef struct {
    ew_array ids;
    ew_array inputs; /* if disjoint, the index of each node's root modulo the input count */
} ew_batch_nodes;

typedef struct {
    ew_array src, dst, ids; /* as in ew_sampled_edges */
    ew_array offsets;       /* expanded node i has the edges [offsets[i], offsets[i + 1]) */
} ew_batch_edges;

/* All arrays but `times` are EW_INT64. */
typedef struct {
    ew_batch_nodes *nodes; /* a host array with an element for each node type */
    ew_batch_edges *edges; /* the same for each relation */
    int types, relation_count;
    bool with_offsets;
    ew_array endpoints; /* for links: the root index of each source, then of each target */
    ew_array times;     /* if the inputs have times: that of each source */

    /* Optional: a host matrix like `sizes` and no smaller, to which each hop is padded at its end.
     * With offsets, the first hop's padding edges come before its other edges instead. Padding has
     * the id -1 and the input 0. A padding edge joins padding nodes: it ends in one that its hop
     * adds, and starts in one that its hop expands or, in the first hop, adds. */
    const int64_t *padded_sizes;
} ew_batch_outputs;

/* Writes the batch of the last ew_pipeline_wait to `outputs`, asynchronously. */
EW_API ew_status ew_pipeline_write(ew_context *context, ew_pipeline *pipeline,
                                   ew_batch_outputs *outputs);

/* Waits for all work of `pipeline`, and discards its batch. */
EW_API ew_status ew_pipeline_reset(ew_context *context, ew_pipeline *pipeline);

/* Writes a random permutation of [0, count) to `indexes`, such as the input order of an epoch. */
EW_API ew_status ew_shuffle_indexes(ew_context *context, int64_t count, uint64_t seed,
                                    ew_array *indexes);

/* ---- Features ---- */

typedef struct {
    ew_array table; /* EW_UINT8: the rows, back to back */
    int64_t row_bytes;
    ew_array ids;    /* the rows to copy; an id that is out of range gives a row of zeros */
    ew_array output; /* EW_UINT8 */
    bool is_pinned;  /* a hint that `table` is in host memory, so that few GPU threads wait on it */

    /* Optional. If cache_slots[i] (EW_INT32) is a row of `cache`, it replaces row i of `table`. */
    ew_array cache, cache_slots;
    ew_array cache_counts; /* two EW_INT64, to which the hits and the valid ids are added */
} ew_gather;

/* Runs the `count` elements of the host array `gathers`, asynchronously. */
EW_API ew_status ew_gather_rows(ew_context *context, ew_gather *gathers, int count);

typedef enum { EW_REDUCE_MEAN, EW_REDUCE_SUM, EW_REDUCE_MAX } ew_reduction;

typedef struct {
    ew_array features; /* a row-major matrix of EW_FLOAT32, EW_FLOAT16 or EW_BFLOAT16 */
    int64_t width;     /* its number of columns, which must be positive */
    ew_array offsets, neighbors;
    ew_reduction reduction;

    /* Optional: EW_UINT8, aligned to 16 bytes. With it a call is asynchronous and allocates
     * nothing, so a CUDA graph can capture it. Invalid offsets and neighbors then give NaN. */
    ew_array workspace;
} ew_aggregation;

/* Sets row i of `result` to the reduction of the feature rows neighbors[offsets[i]] to
 * neighbors[offsets[i + 1] - 1], which is computed in float32. An empty row gives zeros, and the
 * neighbor -1 denotes a row of zeros. */
EW_API ew_status ew_aggregate_neighbors(ew_context *context, const ew_aggregation *aggregation,
                                        ew_array *result);

/* Computes `feature_gradient` from `result_gradient`. Equal maxima share their gradient. Only
 * EW_REDUCE_MAX reads `result` and the data of `features`. Offsets and neighbors are not validated
 * again. */
EW_API ew_status ew_aggregate_neighbors_backward(ew_context *context,
                                                 const ew_aggregation *aggregation, ew_array result,
                                                 ew_array result_gradient,
                                                 ew_array *feature_gradient);

/* Computes the workspace `bytes` of the forward or the backward call, without synchronizing. */
EW_API ew_status ew_aggregation_bounds(ew_context *context, const ew_aggregation *aggregation,
                                       bool is_backward, int64_t *bytes);

/* ---- Link prediction ---- */

typedef struct {
    double valid, test; /* fractions of the distinct pairs, rounded to the nearest pair */
    uint64_t seed;
    bool connected; /* keep a spanning forest in the training graph; excludes `by_time` */
    bool by_time;   /* hold out the latest pairs; a pair's time is that of its earliest edge */
    bool with_ids;  /* also write `valid_ids` and `test_ids` */

    /* With `by_time`: split the edges, not the distinct pairs, and do not simplify `train`. */
    bool keep_repeats;

    /* Split each source's edges separately; excludes `connected`. A source holds out its fractions
     * plus these counts, but keeps one edge for training: validation shrinks first, then test. */
    bool per_source;
    int64_t valid_count, test_count;
} ew_split_options;

typedef struct {
    ew_graph *train; /* simplified, with the original edge ids; the caller destroys it */
    ew_array valid_src, valid_dst, test_src, test_dst; /* sorted by (src, dst), or by (time, id) */
    ew_array valid_ids, test_ids; /* each pair's minimum-weight edge, or its earliest if by_time */
} ew_split;

/* Partitions the distinct pairs of `graph` into the training, validation and test sets of `split`.
 * No pair is in two sets, in either direction. A held-out undirected pair has a random orientation.
 *
 * With `options->by_time`, equal timestamps stay in one set, so the sizes are approximate, and a
 * requested set that would be empty is an error. An edge that is later than the time range of its
 * pair's set is dropped. */
EW_API ew_status ew_split_edges(ew_context *context, const ew_graph *graph,
                                const ew_split_options *options, ew_split *split);

/* EW_FLOAT64 outputs; a score whose pointer is NULL is not computed. A bipartite graph supports
 * only `l3`, `preferential_attachment` and `ppr`. */
typedef struct {
    ew_array *common_neighbors, *adamic_adar, *resource_allocation, *jaccard;
    ew_array *l3; /* the sum over walks src-a-b-dst of 1 / sqrt(degree(a) * degree(b)) */
    ew_array *preferential_attachment; /* degree(src) * degree(dst) */
    ew_array *ppr; /* ppr(src, dst) + ppr(dst, src), with alpha = 0.15 and epsilon = 1e-5 */
} ew_link_scores;

/* Computes the `scores` of the pairs (src[i], dst[i]), treating `graph` as simple and undirected.
 * If `dst` is k times as long as `src`, it is a row-major matrix with k targets per source. */
EW_API ew_status ew_score_links(ew_context *context, const ew_graph *graph, ew_array src,
                                ew_array dst, ew_link_scores scores);

typedef enum {
    EW_ADAMIC_ADAR,
    EW_COMMON_NEIGHBORS,
    EW_RESOURCE_ALLOCATION,
    EW_JACCARD,
    EW_L3,
    EW_PREFERENTIAL_ATTACHMENT,
    EW_PPR
} ew_link_method;

typedef struct {
    ew_array src, dst;
    ew_array scores; /* EW_FLOAT64, bitwise equal to those of ew_score_links */
} ew_predictions;

/* Finds the `top` non-neighbors with the highest `method` score for each of `nodes`, treating
 * `graph` as undirected. `predictions` is ordered like `nodes`, then by descending score, then by
 * ascending `dst`. Scores of 0 are omitted, so a node may have fewer than `top` results. Memory use
 * grows with nodes.len * top and with the graph's node count, but not with its degrees. */
EW_API ew_status ew_predict_links(ew_context *context, const ew_graph *graph, ew_array nodes,
                                  int64_t top, ew_link_method method, ew_predictions *predictions);

/* Lists the common neighbors of src[i] and dst[i] in ascending order, as the elements
 * [offsets[i], offsets[i + 1]) of `nodes`. `offsets` is always EW_INT64. `graph` is treated as
 * simple and undirected, and must not be bipartite. */
EW_API ew_status ew_find_common_neighbors(ew_context *context, const ew_graph *graph, ew_array src,
                                          ew_array dst, ew_array *offsets, ew_array *nodes);

/* Pair i has the nodes [node_offsets[i], node_offsets[i + 1]), and likewise the edges. */
typedef struct {
    ew_array node_offsets, edge_offsets; /* always EW_INT64 */
    ew_array nodes;    /* the pair's source and target, then the others in ascending order */
    ew_array labels;   /* always EW_INT64; SEAL's double-radius label of each node */
    ew_array src, dst; /* indexes into the pair's nodes, in order of `src`; both directions */
} ew_enclosing_subgraphs;

/* Extracts the subgraph that is induced by the nodes within `hops` of src[i] or dst[i], without the
 * edge between those two, which must differ. Unless `fanout` is -1, each node adds at most that
 * many of its neighbors, which depend on `seed`, the pair and the node. `graph` is treated as
 * simple and undirected. In `subgraphs->nodes`, target t of a bipartite graph is node `nodes + t`.
 */
EW_API ew_status ew_extract_enclosing_subgraphs(ew_context *context, const ew_graph *graph,
                                                ew_array src, ew_array dst, int64_t hops,
                                                int64_t fanout, uint64_t seed,
                                                ew_enclosing_subgraphs *subgraphs);

typedef struct {
    uint64_t seed;
    ew_shortfall if_short;   /* EW_SHORT_ERROR or EW_SHORT_FEWER */
    const ew_graph *exclude; /* optional: further edges that are not negatives; affects no score */
} ew_hard_negative_options;

/* Selects `count` replacements of dst[i] for each pair, as the rows of the matrix `targets`. They
 * are the non-neighbors of src[i] with the best rank by resource allocation (L3 if `graph` is
 * bipartite) or by personalized PageRank, followed by random ones if too few have a score. `graph`
 * is treated as simple and undirected. */
EW_API ew_status ew_select_hard_negatives(ew_context *context, const ew_graph *graph, ew_array src,
                                          ew_array dst, int64_t count,
                                          const ew_hard_negative_options *options,
                                          ew_array *targets);

typedef struct {
    bool paired; /* `negative` has a row per positive; by default all positives share all of it */
    int cutoff_count;
    int64_t cutoffs[EW_MAX_CUTOFFS]; /* the K of each Hits@K */
    bool without_pooled; /* skip AUC and AP, which are then NaN; paired rows then take one pass */
    ew_tie_rule ties;    /* EW_AVERAGE, EW_MIN (optimistic) or EW_MAX (pessimistic) */
    ew_array offsets;    /* optional: positive i has the negatives [offsets[i], offsets[i + 1]) */
} ew_metric_options;

typedef struct {
    double mrr, auc, ap;
    double hits[EW_MAX_CUTOFFS]; /* one per cutoff */
} ew_metrics;

/* Computes ranking `metrics` from the scores `positive` and `negative`. A tied positive is
 * ranked by `options->ties`. The exception is Hits@K with shared negatives, where a hit scores
 * strictly above the K-th highest negative. AP pools all scores. A NaN score is an error. If
 * `positive` or `negative` is empty, the undefined metrics are NaN. */
EW_API ew_status ew_link_metrics(ew_context *context, ew_array positive, ew_array negative,
                                 const ew_metric_options *options, ew_metrics *metrics);

/* ---- Ranking against all candidates ----
 *
 * A score matrix has a floating-point type, a row per query and a column per candidate. Higher is
 * better. A NaN score is an error, even in an excluded column. */

/* A row-major matrix of `rows` * `columns` elements. */
typedef struct {
    ew_array elements;
    int64_t rows, columns;
} ew_matrix;

typedef struct {
    const ew_graph *exclude; /* optional: row r skips the neighbors of its node in this graph */
    ew_array nodes;          /* optional: the node of each row; by default row r has node r */
} ew_ranking_options;

/* Writes the `k` best columns of each row of `scores` to `items`, best first, and their scores to
 * `values`. Both are row-major with `k` columns. A tie goes to the smaller column. A row with fewer
 * candidates is padded with the item -1 and the value -infinity. */
EW_API ew_status ew_select_top_k(ew_context *context, ew_matrix scores, int64_t k,
                                 const ew_ranking_options *options, ew_array *items,
                                 ew_array *values);

/* A score matrix that is computed `block_rows` rows at a time, for example by a matrix product. */
typedef struct {
    int64_t rows, columns, block_rows;

    /* Sets `*scores` to the `row_count` rows from `first_row`, or returns false to fail the call.
     * Its work must be ordered on the context's stream, where the previous block may still be in
     * use. It is called at least once, must always give the same type, and must not use the
     * context. */
    bool (*compute_block)(void *user, int64_t first_row, int64_t row_count, ew_array *scores);
    void *user;
} ew_score_blocks;

/* Like ew_select_top_k, for the matrix of `blocks`. It does not synchronize between blocks. */
EW_API ew_status ew_recommend_items(ew_context *context, ew_score_blocks blocks, int64_t k,
                                    const ew_ranking_options *options, ew_array *items,
                                    ew_array *values);

/* Sets ranks[r] (EW_FLOAT64) to the 1-based rank of column targets[r] in row r of `scores`. The
 * target itself is never excluded. `ties` is EW_AVERAGE, EW_MIN (optimistic) or EW_MAX
 * (pessimistic). */
EW_API ew_status ew_rank_targets(ew_context *context, ew_matrix scores, ew_array targets,
                                 ew_tie_rule ties, const ew_ranking_options *options,
                                 ew_array *ranks);

typedef struct {
    double recall, precision, ndcg, map, hit_rate;
} ew_ranking_metrics;

/* Sets metrics[i] to the quality of the first cutoffs[i] columns of `items`, whose row r lists
 * targets for nodes[r], best first, or -1. `nodes` is optional, and defaults to the row indexes.
 * The relevant targets are the node's distinct neighbors in `truth`, and a repeated item counts
 * once. Metrics are means over the rows that have a relevant target, or NaN if none has. The ideal
 * DCG and the divisor of MAP use min(cutoff, relevant targets). `cutoffs` and `metrics` are host
 * arrays of `cutoff_count` elements. */
EW_API ew_status ew_evaluate_ranking(ew_context *context, ew_matrix items, const ew_graph *truth,
                                     ew_array nodes, const int64_t *cutoffs, int cutoff_count,
                                     ew_ranking_metrics *metrics);

#ifdef __cplusplus
}
#endif

#endif
