/* This module's portable kernels, compiled for CUDA. */
#include "rank/composite_batch_kernels.h"
#include "rank/counting_kernels.h"
#include "rank/key_encoding_kernels.h"
#include "rank/missing_kernels.h"
#include "rank/radix_sort_kernels.h"
#include "rank/sample_sort_kernels.h"
#include "rank/sorted_kernels.h"
#include "rank/string_order_kernels.h"
