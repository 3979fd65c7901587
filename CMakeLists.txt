cmake_minimum_required(VERSION 3.25)

file(STRINGS include/edgewise.h version_line REGEX "define EW_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(edgewise VERSION ${version} LANGUAGES C)

set(EW_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO (ON if nvcc is found)")
option(EW_NATIVE "Compile only for this machine's CPU and GPUs" OFF)
set(EW_SANITIZE "" CACHE STRING "Comma-separated sanitizers for -fsanitize")
option(EW_SEPARATE_SCRATCH "Allocate each scratch buffer separately, for memory checkers" OFF)
option(EW_CUDA_SHIM "Link the test shim that hides features of the GPU" OFF)
option(EW_PYTHON "Build the Python extension" OFF)
option(EW_TESTS "Build the C tests and the C benchmark" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/architectures.cmake)
if(EW_NATIVE)
  query_gpu_capabilities(gpu_capabilities)
endif()

if(EW_CUDA STREQUAL "AUTO" AND EW_NATIVE AND NOT gpu_capabilities)
  message(STATUS "Building without CUDA: nvidia-smi lists no supported GPU")
  set(EW_CUDA OFF)
elseif(EW_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    message(STATUS "Building without CUDA: nvcc was not found")
    unset(CMAKE_CUDA_COMPILER CACHE) # so that the next configuration searches again
    set(EW_CUDA OFF)
  endif()
endif()

# Targets read these variables when they are created, so set them first.
if(EW_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND "$ENV{CUDAARCHS}" STREQUAL "")
    set(CMAKE_CUDA_ARCHITECTURES OFF) # add_gpu_code_options selects them
  endif()
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
endif()

# Fused multiply-adds round differently, which would break bitwise determinism across devices.
set(c_flags -ffp-contract=off -fno-math-errno -fopenmp-simd -Wall -Wextra -Wshadow -Wno-unused-parameter
            -Wno-missing-field-initializers -Wno-missing-braces)
if(EW_SANITIZE)
  list(APPEND c_flags -fsanitize=${EW_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${EW_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")

file(GLOB c_sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER c_sources EXCLUDE REGEX "/src/cuda/[^/]*$")
add_library(edgewise STATIC ${c_sources})
target_include_directories(edgewise PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_compile_definitions(edgewise PRIVATE _GNU_SOURCE EW_SEPARATE_SCRATCH=$<BOOL:${EW_SEPARATE_SCRATCH}>)
find_package(Threads REQUIRED)
target_link_libraries(edgewise PRIVATE Threads::Threads m)
if(EW_NATIVE)
  add_native_cpu_target(edgewise)
endif()

if(EW_CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  file(GLOB cuda_sources CONFIGURE_DEPENDS src/cuda/*.c src/*/*.cu)
  target_sources(edgewise PRIVATE ${cuda_sources})
  target_compile_definitions(edgewise PRIVATE EW_WITH_CUDA THRUST_CUB_WRAPPED_NAMESPACE=ew_cub)
  target_compile_options(edgewise PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>")
  add_gpu_code_options(edgewise "${gpu_capabilities}")
  set_target_properties(edgewise PROPERTIES CUDA_VISIBILITY_PRESET hidden)
  target_link_libraries(edgewise PRIVATE CUDA::cudart_static)
endif()

if(EW_CUDA_SHIM)
  target_sources(edgewise PRIVATE tests/c/cuda_shim/shim.c)
  foreach(name cudaDeviceGetAttribute cudaFuncSetAttribute cudaLaunchKernelExC cudaMemPoolCreate)
    target_link_libraries(edgewise PRIVATE -Wl,--wrap=${name})
  endforeach()
endif()

if(EW_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  file(GLOB extension_sources CONFIGURE_DEPENDS python/ext/*.c)
  Python_add_library(_core MODULE ${extension_sources}) # USE_SABI would require CMake 3.26
  set_target_properties(_core PROPERTIES SUFFIX .abi3.so)
  target_compile_definitions(_core PRIVATE _GNU_SOURCE Py_LIMITED_API=0x030B0000)
  target_include_directories(_core PRIVATE src) # for the functions that edgewise.h omits
  target_link_libraries(_core PRIVATE edgewise)
  # Hide the static CUDA runtime and CUB, whose symbols could clash with other copies in the process.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
  install(TARGETS _core DESTINATION edgewise COMPONENT python EXCLUDE_FROM_ALL)
endif()

include(cmake/package.cmake)

if(EW_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
  add_executable(edgewise_calls bench/calls.c)
  target_link_libraries(edgewise_calls PRIVATE edgewise)
endif()
