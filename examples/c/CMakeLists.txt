cmake_minimum_required(VERSION 3.22)
project(resize LANGUAGES C)

find_package(stridewise REQUIRED)
add_executable(resize resize.c)
target_link_libraries(resize PRIVATE stridewise::dnnl_v2)
