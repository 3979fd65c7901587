/* This module's portable kernels, compiled for CUDA. */
#include "shard/merge_kernels.h"
#include "shard/negatives_kernels.h"
#include "shard/routing_kernels.h"
#include "shard/sampling_kernels.h"
