/* The subset of the CUDA runtime API that src/cuda/device.c and memory_pool.c use. */
#pragma once

#include <stddef.h>

typedef enum { cudaSuccess = 0, cudaErrorMemoryAllocation = 2 } cudaError_t;
typedef void *cudaStream_t, *cudaMemPool_t;
typedef struct {
    unsigned x, y, z;
} dim3;

int cudaGetDevice(int *device);
int cudaSetDevice(int device);

enum { cudaDevAttrMemoryPoolsSupported, cudaMemPoolAttrReleaseThreshold };
enum { cudaMemAllocationTypePinned, cudaMemLocationTypeDevice };
struct cudaMemPoolProps {
    int allocType;
    struct {
        int type, id;
    } location;
};

cudaError_t cudaDeviceGetAttribute(int *value, int attribute, int device);
cudaError_t cudaGetLastError(void);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaMalloc(void **data, size_t bytes);
cudaError_t cudaFree(void *data);
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, int attribute, void *value);
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes);
cudaError_t cudaMallocFromPoolAsync(void **data, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream);
cudaError_t cudaFreeAsync(void *data, cudaStream_t stream);
