# The libraries and the native tests, for whichever platform check.sh asks.
cmake_minimum_required(VERSION 3.22)
project(stridewise_platform_tests LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)

add_subdirectory(../.. stridewise)

add_library(problems STATIC ../native/problems.cpp ../native/run.cpp)
target_link_libraries(problems PUBLIC stridewise::stridewise_static)
add_executable(random_problems ../native/random_problems.cpp)
add_executable(exchange exchange.cpp)
target_link_libraries(random_problems PRIVATE problems)
target_link_libraries(exchange PRIVATE problems)

# This one goes through the shared libraries.
add_executable(c_program ../c_api/program.c)
target_link_libraries(c_program PRIVATE stridewise::dnnl_v2)

# The one file of the Python bindings that differs between systems.
add_library(machine OBJECT ../../csrc/bindings/machine.cpp)
