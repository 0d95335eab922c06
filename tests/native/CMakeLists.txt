# The core and the C API under Clang's sanitizers, with no Python. `make sanitize`, `make fuzz` and
# `make check-all` build this tree.
cmake_minimum_required(VERSION 3.22)
project(stridewise_native_tests LANGUAGES C CXX)

set(SANITIZER address CACHE STRING "address (with UBSan and libFuzzer) or thread")
set(CMAKE_CXX_STANDARD 20)
string(APPEND CMAKE_CXX_FLAGS " -O1 -g1 -Werror -fno-omit-frame-pointer")
if(SANITIZER STREQUAL address)
  string(APPEND CMAKE_CXX_FLAGS " -fsanitize=address,undefined -fno-sanitize-recover=all")
  string(APPEND CMAKE_C_FLAGS " -g1 -fsanitize=address,undefined")
  # The assertions check indices into a std::array inside a struct, which the sanitizer cannot see.
  set(baseline_options -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS)
  # Unrolled kernels with every check inline take half an hour to compile.
  set(kernel_options -fsanitize-address-outline-instrumentation -fno-sanitize-address-use-after-scope
    -fno-sanitize=null,alignment,pointer-overflow,object-size -fsanitize-trap=undefined)
else()
  string(APPEND CMAKE_CXX_FLAGS " -fsanitize=thread")
  set(kernel_options -O0)
endif()

add_subdirectory(../.. stridewise EXCLUDE_FROM_ALL)
target_compile_options(stridewise_baseline PRIVATE ${baseline_options})
foreach(isa portable avx2 avx512)
  target_compile_options(stridewise_${isa} PRIVATE ${kernel_options})
endforeach()

add_library(problems STATIC problems.cpp run.cpp)
target_link_libraries(problems PUBLIC stridewise::stridewise_static)
add_executable(random_problems random_problems.cpp)
target_link_libraries(random_problems PRIVATE problems)

if(SANITIZER STREQUAL address)
  target_compile_options(problems PRIVATE ${baseline_options})
  foreach(target fuzz_blobs fuzz_descriptors fuzz_plans)
    add_executable(${target} ${target}.cpp memory_cap.cpp)
    target_link_libraries(${target} PRIVATE problems -fsanitize=fuzzer)
  endforeach()
  add_executable(one_line_calls ../embedding/arrays.cpp)
  target_link_libraries(one_line_calls PRIVATE stridewise::stridewise_static)
  add_executable(c_program ../c_api/program.c)
  target_include_directories(c_program PRIVATE ../../csrc/include/compat/v2)
  target_link_libraries(c_program PRIVATE stridewise::c_static)
endif()
