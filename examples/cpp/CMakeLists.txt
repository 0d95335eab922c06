cmake_minimum_required(VERSION 3.22)
project(run_layer LANGUAGES CXX)

find_package(stridewise REQUIRED)
add_executable(run_layer run_layer.cpp)
target_link_libraries(run_layer PRIVATE stridewise::stridewise)
