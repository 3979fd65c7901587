cmake_minimum_required(VERSION 3.25)
project(edgewise_example LANGUAGES C)

find_package(edgewise 0.2 REQUIRED)
add_executable(missing_links missing_links.c)
target_link_libraries(missing_links PRIVATE edgewise::edgewise)

option(WITH_STATIC "Also link a copy to the static library" OFF)
if(WITH_STATIC)
  find_package(edgewise 0.2 REQUIRED COMPONENTS static)
  add_executable(missing_links_static missing_links.c)
  target_link_libraries(missing_links_static PRIVATE edgewise::static)
endif()
