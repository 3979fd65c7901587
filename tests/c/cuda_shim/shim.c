/* Makes a GPU appear to have fewer features, so that one card can test the code for others. With
 * the CMake option EW_CUDA_SHIM, the linker redirects the library's calls to these functions.
 *
 *   EDGEWISE_SHIM_NO_POOLS      if set, the device has no memory pools
 *   EDGEWISE_SHIM_SHARED_BYTES  the limit of static and dynamic shared memory for a block */
#include <cuda_runtime_api.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static long get_shared_limit(void) {
    const char *text = getenv("EDGEWISE_SHIM_SHARED_BYTES");
    return text ? strtol(text, NULL, 10) : INT_MAX;
}

static cudaError_t check_shared_bytes(const void *kernel, size_t dynamic_bytes) {
    struct cudaFuncAttributes attributes;
    const cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
    if (error || attributes.sharedSizeBytes + dynamic_bytes <= (size_t)get_shared_limit())
        return error;
    (void)fprintf(stderr, "shim: a kernel requests %zu + %zu bytes of shared memory\n",
                  attributes.sharedSizeBytes, dynamic_bytes);
    return cudaErrorInvalidValue;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,misc-use-internal-linkage,*-parentheses)
__typeof__(cudaDeviceGetAttribute) __real_cudaDeviceGetAttribute;
__typeof__(cudaFuncSetAttribute) __real_cudaFuncSetAttribute;
__typeof__(cudaLaunchKernelExC) __real_cudaLaunchKernelExC;
__typeof__(cudaMemPoolCreate) __real_cudaMemPoolCreate;

cudaError_t __wrap_cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    const cudaError_t error = __real_cudaDeviceGetAttribute(value, attribute, device);
    if (attribute == cudaDevAttrMemoryPoolsSupported && getenv("EDGEWISE_SHIM_NO_POOLS"))
        *value = 0;
    if (attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin && *value > get_shared_limit())
        *value = (int)get_shared_limit();
    return error;
}

cudaError_t __wrap_cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute,
                                        int value) {
    const cudaError_t error = attribute == cudaFuncAttributeMaxDynamicSharedMemorySize
                                  ? check_shared_bytes(kernel, (size_t)value)
                                  : cudaSuccess;
    return error ? error : __real_cudaFuncSetAttribute(kernel, attribute, value);
}

cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel,
                                       void **parameters) {
    const cudaError_t error = check_shared_bytes(kernel, config->dynamicSmemBytes);
    return error ? error : __real_cudaLaunchKernelExC(config, kernel, parameters);
}

cudaError_t __wrap_cudaMemPoolCreate(cudaMemPool_t *pool,
                                     const struct cudaMemPoolProps *properties) {
    return getenv("EDGEWISE_SHIM_NO_POOLS") ? cudaErrorNotSupported
                                            : __real_cudaMemPoolCreate(pool, properties);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,misc-use-internal-linkage,*-parentheses)
