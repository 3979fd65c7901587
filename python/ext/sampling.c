/* Bindings of neighbor sampling. */
#include "call.h"
#include "methods.h"
#include "options.h"

DEFINE_CALL(sample_neighbors) {
    const ew_graph *graph = parse_graph(args, "graph");
    const ew_array nodes = parse_array(args, "nodes");
    const ew_sample_options options = parse_sample_options(args, "options");
    const int64_t fanout = parse_int64(args, "fanout");
    const ew_type type = parse_output_type(args);
    ew_neighbors sample;
    register_neighbors(c, &sample, type);
    CALL_LIBRARY(c, ew_sample_neighbors(c->ctx, graph, nodes, fanout, &options, &sample));
    return end_call(c, NULL);
}

static void register_nodes(call *c, ew_sampled_nodes *nodes, ew_type type) {
    register_output(c, &nodes->ids, type);
    register_output(c, &nodes->roots, type);
}

static void register_edges(call *c, ew_sampled_edges *edges, ew_type type) {
    register_output(c, &edges->src, type);
    register_output(c, &edges->dst, type);
    register_output(c, &edges->ids, type);
}

static PyObject *create_integer_list(const int64_t *values, int count) {
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (value) PyList_SetItem(list, i, value);
        else Py_CLEAR(list);
    }
    return list;
}

/* Returns the per-hop counts of each node type and then of each relation, as a list of lists, or
 * NULL if an exception is set. */
static PyObject *create_hop_counts(const ew_sampled_nodes *nodes, int type_count,
                                   const ew_sampled_edges *edges, int relation_count,
                                   int hop_count) {
    PyObject *lists = PyErr_Occurred() ? NULL : PyList_New(type_count + relation_count);
    for (int i = 0; lists && i < type_count + relation_count; i++) {
        PyObject *counts = i < type_count
                               ? create_integer_list(nodes[i].per_hop, hop_count + 1)
                               : create_integer_list(edges[i - type_count].per_hop, hop_count);
        if (counts) PyList_SetItem(lists, i, counts);
        else Py_CLEAR(lists);
    }
    return lists;
}

DEFINE_CALL(sample_subgraph) {
    const ew_graph *graph = parse_graph(args, "graph");
    const ew_array roots = parse_array(args, "roots");
    const ew_array fanouts = parse_array(args, "fanouts"); /* EW_INT64, on the host */
    const ew_sample_options options = parse_sample_options(args, "options");
    const ew_type type = parse_output_type(args);
    const int hop_count = get_clamped_length(fanouts);
    ew_subgraph batch;
    register_nodes(c, &batch.nodes, type);
    register_edges(c, &batch.edges, type);
    CALL_LIBRARY(
        c, ew_sample_subgraph(c->ctx, graph, roots, fanouts.data, hop_count, &options, &batch));
    return end_call(c, create_hop_counts(&batch.nodes, 1, &batch.edges, 1, hop_count));
}

DEFINE_CALL(sample_heterogeneous) {
    PyObject *root_list = parse_object(args, "roots");
    PyObject *relation_list = parse_object(args, "relations");
    const ew_sample_options options = parse_sample_options(args, "options");
    const int hop_count = parse_int(args, "hop_count");
    const ew_type type = parse_output_type(args);
    const int type_count = get_list_length(root_list);
    const int relation_count = get_list_length(relation_list);

    ew_array *roots = allocate_temporary(c, type_count, sizeof *roots);
    ew_relation *relations = allocate_temporary(c, relation_count, sizeof *relations);
    ew_sampled_nodes *nodes = allocate_temporary(c, type_count, sizeof *nodes);
    ew_sampled_edges *edges = allocate_temporary(c, relation_count, sizeof *edges);
    reserve_outputs(c, 2 * type_count + 3 * relation_count);
    if (PyErr_Occurred()) return end_call(c, NULL);

    for (int i = 0; i < type_count; i++) {
        roots[i] = read_array(PyList_GetItem(root_list, i));
        register_nodes(c, &nodes[i], type);
    }
    for (int i = 0; i < relation_count; i++) {
        relations[i] = read_relation(PyList_GetItem(relation_list, i), hop_count);
        register_edges(c, &edges[i], type);
    }
    CALL_LIBRARY(c, ew_sample_heterogeneous(c->ctx, roots, type_count, relations, relation_count,
                                            hop_count, &options, nodes, edges));
    return end_call(c, create_hop_counts(nodes, type_count, edges, relation_count, hop_count));
}

PyMethodDef sampling_methods[] = {
    METHOD(sample_neighbors), METHOD(sample_subgraph), METHOD(sample_heterogeneous), {NULL}};
