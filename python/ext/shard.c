/* Bindings of the process-local steps of edgewise.distributed. */
#include "shard/shard.h"
#include "call.h"
#include "methods.h"
#include "options.h"

static ew_shard parse_shard(argument_list *args) {
    static struct_member members[] = {MEMBER(ew_shard, graph),
                                      MEMBER(ew_shard, first_row),
                                      MEMBER(ew_shard, all_rows),
                                      MEMBER(ew_shard, undirected),
                                      MEMBER(ew_shard, bipartite),
                                      MEMBER(ew_shard, has_target_times),
                                      MEMBER(ew_shard, edge_ids),
                                      MEMBER(ew_shard, edges_before),
                                      MEMBER(ew_shard, all_edges),
                                      MEMBER(ew_shard, edge_hash),
                                      {0}};
    ew_shard shard = {0};
    read_struct(parse_object(args, "shard"), members, &shard);
    return shard;
}

DEFINE_CALL(shard_check_ids) {
    const ew_array ids = parse_array(args, "ids");
    PyObject *name_object = parse_object(args, "name");
    const int64_t bound = parse_int64(args, "bound");
    const char *name = PyErr_Occurred() ? NULL : PyUnicode_AsUTF8AndSize(name_object, NULL);
    CALL_LIBRARY(c, ew_shard_check_ids(c->ctx, name, ids, bound));
    return end_call(c, NULL);
}

DEFINE_CALL(shard_check_request) {
    const ew_shard shard = parse_shard(args);
    const ew_array fanouts = parse_array(args, "fanouts"); /* EW_INT64, on the host */
    const ew_sample_options options = parse_sample_options(args, "options");
    const bool is_subgraph = parse_bool(args, "is_subgraph");
    const int64_t root_count = parse_int64(args, "root_count");
    CALL_LIBRARY(c, ew_shard_check_request(c->ctx, &shard, is_subgraph, root_count, fanouts.data,
                                           get_clamped_length(fanouts), &options));
    return end_call(c, NULL);
}

DEFINE_CALL(shard_route) {
    const ew_array keys = parse_array(args, "keys");
    const ew_array boundaries = parse_array(args, "boundaries");
    ew_array order, offsets;
    register_output(c, &order, EW_INT64);
    register_output(c, &offsets, EW_INT64);
    CALL_LIBRARY(c, ew_shard_route(c->ctx, keys, boundaries, &order, &offsets));
    return end_call(c, NULL);
}

DEFINE_CALL(shard_exclude_links) {
    static struct_member members[] = {
        MEMBER(ew_shard_links, sources),       MEMBER(ew_shard_links, targets),
        MEMBER(ew_shard_links, source_count),  MEMBER(ew_shard_links, target_count),
        MEMBER(ew_shard_links, keeps_sources), {0}};
    const ew_shard shard = parse_shard(args);
    ew_shard_links links = {0};
    read_struct(parse_object(args, "links"), members, &links);
    const ew_sample_options options = parse_sample_options(args, "options");
    ew_shard_exclusions exclusions;
    register_output(c, &exclusions.positions, EW_INT32);
    register_output(c, &exclusions.roots, EW_INT32);
    CALL_LIBRARY(c, ew_shard_exclude_links(c->ctx, &shard, links, &options, &exclusions));
    return end_call(c, NULL);
}

DEFINE_CALL(shard_sample_neighbors) {
    const ew_shard shard = parse_shard(args);
    const ew_sample_options options = parse_sample_options(args, "options");
    ew_shard_request request = {.nodes = parse_array(args, "nodes")};
    request.roots = parse_array(args, "roots");
    request.exclusions.positions = parse_array(args, "excluded_positions");
    request.exclusions.roots = parse_array(args, "excluded_roots");
    request.is_subgraph = parse_bool(args, "is_subgraph");
    request.hop = parse_int(args, "hop");
    request.fanout = parse_int64(args, "fanout");
    ew_neighbors sample = {0};
    register_output(c, &sample.offsets, EW_DEFAULT_TYPE);
    register_output(c, &sample.neighbors, parse_output_type(args));
    register_output(c, &sample.edge_ids, (ew_type)parse_int(args, "edge_id_type"));
    CALL_LIBRARY(c, ew_shard_sample_neighbors(c->ctx, &shard, &request, &options, &sample));
    return end_call(c, NULL);
}

/* `samples` is a list of (offsets, neighbors, edge ids). */
static ew_shard_responses parse_responses(call *c, argument_list *args) {
    PyObject *list = parse_object(args, "samples");
    ew_shard_responses responses = {.count = get_list_length(list)};
    responses.order = parse_array(args, "order");
    responses.offsets = parse_array(args, "offsets");
    ew_neighbors *samples = allocate_temporary(c, responses.count, sizeof *samples);
    for (int i = 0; samples && i < responses.count && !PyErr_Occurred(); i++) {
        PyObject *offsets, *neighbors, *edge_ids;
        if (!PyArg_UnpackTuple(PyList_GetItem(list, i), "sample", 3, 3, &offsets, &neighbors,
                               &edge_ids))
            break;
        samples[i].offsets = read_array(offsets);
        samples[i].neighbors = read_array(neighbors);
        samples[i].edge_ids = read_array(edge_ids);
    }
    responses.samples = samples;
    return responses;
}

DEFINE_CALL(shard_merge_neighbors) {
    const ew_shard_responses responses = parse_responses(c, args);
    const ew_sample_options options = parse_sample_options(args, "options");
    const ew_type type = parse_output_type(args);
    ew_neighbors sample;
    register_neighbors(c, &sample, type);
    CALL_LIBRARY(c, ew_shard_merge_neighbors(c->ctx, responses, &options, &sample));
    return end_call(c, NULL);
}

/* The last arguments are the arrays of the subgraph, which all have one type. */
DEFINE_CALL(shard_extend_subgraph) {
    const ew_shard shard = parse_shard(args);
    const ew_shard_responses responses = parse_responses(c, args);
    const ew_sample_options options = parse_sample_options(args, "options");
    ew_shard_subgraph subgraph = {.nodes = parse_array(args, "nodes")}, extended;
    subgraph.roots = parse_array(args, "roots");
    subgraph.src = parse_array(args, "src");
    subgraph.dst = parse_array(args, "dst");
    subgraph.edge_ids = parse_array(args, "edge_ids");
    register_output(c, &extended.nodes, subgraph.nodes.type);
    register_output(c, &extended.roots, subgraph.nodes.type);
    register_output(c, &extended.src, subgraph.nodes.type);
    register_output(c, &extended.dst, subgraph.nodes.type);
    register_output(c, &extended.edge_ids, subgraph.nodes.type);
    CALL_LIBRARY(
        c, ew_shard_extend_subgraph(c->ctx, &shard, responses, &options, &subgraph, &extended));
    return end_call(c, NULL);
}

/* Returns (edge offsets, (graph, pair count, edge hash)). The graph is None if the shard is already
 * simple. */
DEFINE_CALL(shard_simplify) {
    const ew_shard shard = parse_shard(args);
    ew_graph *simple = NULL;
    ew_array edge_offsets;
    uint64_t pair_count = 0, edge_hash = 0;
    register_output(c, &edge_offsets, EW_DEFAULT_TYPE);
    CALL_LIBRARY(
        c, ew_shard_simplify(c->ctx, &shard, &simple, &edge_offsets, &pair_count, &edge_hash));
    if (PyErr_Occurred()) return end_call(c, NULL);
    PyObject *graph = simple ? create_graph_capsule(simple) : Py_NewRef(Py_None);
    return end_call(c, Py_BuildValue("NKK", graph, (unsigned long long)pair_count,
                                     (unsigned long long)edge_hash));
}

DEFINE_CALL(shard_hash_nodes) {
    const ew_array nodes = parse_array(args, "nodes");
    uint64_t node_hash = 0;
    CALL_LIBRARY(c, ew_shard_hash_nodes(c->ctx, nodes, &node_hash));
    return end_call(c, PyLong_FromUnsignedLongLong(node_hash));
}

DEFINE_CALL(shard_sample_negatives_for) {
    const ew_shard shard = parse_shard(args);
    const ew_array nodes = parse_array(args, "nodes");
    const ew_array node_indexes = parse_array(args, "node_indexes");
    const ew_negative_options options = parse_negative_options(args, "options");
    const uint64_t node_hash = parse_uint64(args, "node_hash");
    const int64_t count = parse_int64(args, "count");
    ew_array dst;
    register_output(c, &dst, parse_output_type(args));
    CALL_LIBRARY(c, ew_shard_sample_negatives_for(c->ctx, &shard, nodes, node_indexes, node_hash,
                                                  count, &options, &dst));
    return end_call(c, NULL);
}

DEFINE_CALL(shard_propose_pairs) {
    const ew_shard shard = parse_shard(args);
    const ew_negative_options options = parse_negative_options(args, "options");
    const int64_t count = parse_int64(args, "count");
    const ew_type type = parse_output_type(args);
    ew_array src, dst;
    register_output(c, &src, type);
    register_output(c, &dst, type);
    CALL_LIBRARY(c, ew_shard_propose_pairs(c->ctx, &shard, count, &options, &src, &dst));
    return end_call(c, NULL);
}

DEFINE_CALL(shard_find_edges) {
    const ew_shard shard = parse_shard(args);
    const ew_array src = parse_array(args, "src");
    const ew_array dst = parse_array(args, "dst");
    ew_array edge_indexes;
    register_output(c, &edge_indexes, EW_DEFAULT_TYPE);
    CALL_LIBRARY(c, ew_shard_find_edges(c->ctx, &shard, src, dst, &edge_indexes));
    return end_call(c, NULL);
}

DEFINE_CALL(shard_find_replacements) {
    const ew_shard shard = parse_shard(args);
    const ew_array edge_indexes = parse_array(args, "edge_indexes");
    const ew_type type = parse_output_type(args);
    ew_array src, dst;
    register_output(c, &src, type);
    register_output(c, &dst, type);
    CALL_LIBRARY(c, ew_shard_find_replacements(c->ctx, &shard, edge_indexes, &src, &dst));
    return end_call(c, NULL);
}

DEFINE_CALL(shard_orient_pairs) {
    const ew_shard shard = parse_shard(args);
    const ew_array src = parse_array(args, "src");
    const ew_array dst = parse_array(args, "dst");
    const int64_t count = parse_int64(args, "count");
    const uint64_t seed = parse_uint64(args, "seed");
    const ew_type type = parse_output_type(args);
    ew_array oriented_src, oriented_dst;
    register_output(c, &oriented_src, type);
    register_output(c, &oriented_dst, type);
    CALL_LIBRARY(c, ew_shard_orient_pairs(c->ctx, &shard, count, seed, src, dst, &oriented_src,
                                          &oriented_dst));
    return end_call(c, NULL);
}

PyMethodDef shard_methods[] = {METHOD(shard_check_ids),
                               METHOD(shard_check_request),
                               METHOD(shard_route),
                               METHOD(shard_exclude_links),
                               METHOD(shard_sample_neighbors),
                               METHOD(shard_merge_neighbors),
                               METHOD(shard_extend_subgraph),
                               METHOD(shard_simplify),
                               METHOD(shard_hash_nodes),
                               METHOD(shard_sample_negatives_for),
                               METHOD(shard_propose_pairs),
                               METHOD(shard_find_edges),
                               METHOD(shard_find_replacements),
                               METHOD(shard_orient_pairs),
                               {NULL}};
