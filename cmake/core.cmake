# The core's objects: baseline code once, and every file under a kernels/ folder once per ISA.

function(stridewise_configure target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/csrc ${PROJECT_SOURCE_DIR}/csrc/include)
  target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=off -fno-math-errno)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

set(isas portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND isas avx2 avx512)
  # Kernels go by the compiler's macros, so each ISA also turns off the wider ones that CXXFLAGS may turn on.
  set(haswell -mavx2 -mfma -mf16c -mbmi -mbmi2)
  # Intel's Skylake family decodes a loop anew in each turn if one of its jumps touches such a boundary.
  include(CheckCXXCompilerFlag)
  set(aligned_jumps -mbranches-within-32B-boundaries)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(aligned_jumps -Wa,${aligned_jumps})
  endif()
  check_cxx_compiler_flag(${aligned_jumps} STRIDEWISE_ALIGNS_JUMPS)
  if(STRIDEWISE_ALIGNS_JUMPS)
    list(APPEND haswell ${aligned_jumps})
  endif()
  set(flags_portable -mno-avx)
  set(flags_avx2 ${haswell} -mno-avx512f)
  set(flags_avx512 ${haswell} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()

set(baseline_sources)
set(kernel_sources)
foreach(folder base tensor eltwise reorder window resampling pooling convolution separable api arrays)
  file(GLOB found CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/csrc/${folder}/*.cpp)
  list(APPEND baseline_sources ${found})
  file(GLOB found CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/csrc/${folder}/kernels/*.cpp)
  list(APPEND kernel_sources ${found})
endforeach()

add_library(stridewise_baseline OBJECT ${baseline_sources})
stridewise_configure(stridewise_baseline)
target_compile_options(stridewise_baseline PRIVATE $<$<CONFIG:Release>:-O2>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND "avx2" IN_LIST isas)
  # GCC would clear and copy descriptors by string instructions, which take long to start.
  target_compile_options(stridewise_baseline PRIVATE -mstringop-strategy=libcall)
endif()
set(stridewise_objects $<TARGET_OBJECTS:stridewise_baseline>)

foreach(isa ${isas})
  add_library(stridewise_${isa} OBJECT ${kernel_sources})
  stridewise_configure(stridewise_${isa})
  target_compile_definitions(stridewise_${isa} PRIVATE SW_ISA=${isa})
  # Kernels say where to unroll, so -O3 only adds bulk. They read one buffer as several types. GCC 12 warns
  # about the undefined values inside its own intrinsics.
  target_compile_options(stridewise_${isa} PRIVATE ${flags_${isa}} $<$<CONFIG:Release>:-O2> -fno-strict-aliasing
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
  list(APPEND stridewise_objects $<TARGET_OBJECTS:stridewise_${isa}>)
endforeach()

# For clang-tidy, which would otherwise read each kernel once per ISA.
list(GET isas -1 widest_isa)
set_target_properties(stridewise_baseline stridewise_${widest_isa} PROPERTIES EXPORT_COMPILE_COMMANDS ON)

add_custom_target(stridewise_check_symbols)
set(extended_isas ${isas})
list(REMOVE_ITEM extended_isas portable)
foreach(isa ${extended_isas})
  add_dependencies(stridewise_check_symbols stridewise_${isa})
  add_custom_command(TARGET stridewise_check_symbols POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa} "-DOBJECTS=$<TARGET_OBJECTS:stridewise_${isa}>"
      -P ${PROJECT_SOURCE_DIR}/cmake/check_symbols.cmake)
endforeach()
