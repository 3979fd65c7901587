/* This module's portable kernels, compiled for CUDA. */
#include "pair/common_neighbor_sample_kernels.h"
#include "pair/common_neighbors_kernels.h"
#include "pair/enclosing_kernels.h"
#include "pair/hard_negatives_kernels.h"
