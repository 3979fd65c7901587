file(GLOB test_sources CONFIGURE_DEPENDS *.c)
add_executable(edgewise_tests ${test_sources})
target_link_libraries(edgewise_tests PRIVATE edgewise)
if(EW_CUDA)
  target_compile_definitions(edgewise_tests PRIVATE WITH_CUDA_RUNTIME)
  target_link_libraries(edgewise_tests PRIVATE CUDA::cudart_static)
endif()

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
add_executable(edgewise_fuzz ${fuzz_sources})
target_include_directories(edgewise_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/src) # for core/algorithm.h
target_link_libraries(edgewise_fuzz PRIVATE edgewise Threads::Threads)
target_link_options(edgewise_fuzz PRIVATE LINKER:--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)

# Adds a test for each device, which replaces the argument DEVICE. Exit code 77 means no GPU.
function(add_device_tests name program)
  foreach(device cpu cuda)
    list(TRANSFORM ARGN REPLACE DEVICE ${device} OUTPUT_VARIABLE arguments)
    add_test(NAME "${name}_${device}" COMMAND ${program} ${arguments})
    set_tests_properties("${name}_${device}" PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

add_device_tests(oracles edgewise_tests DEVICE)
if(NOT EW_SANITIZE) # these take minutes under a sanitizer
  add_device_tests(budgets edgewise_tests DEVICE budgets)
  add_device_tests(cancel_large edgewise_fuzz cancel DEVICE 12 16)
endif()
add_device_tests(fuzz edgewise_fuzz fuzz DEVICE 3000 8)
add_device_tests(fail_allocations edgewise_fuzz fail-allocations DEVICE 400 8)
add_device_tests(fail_allocations_large edgewise_fuzz fail-allocations DEVICE 30 16)
add_device_tests(cancel edgewise_fuzz cancel DEVICE 400 8)
add_device_tests(compare edgewise_fuzz compare DEVICE 150 17)
