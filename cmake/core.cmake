# The core's objects: baseline code once, and every file under a kernels/ folder once per ISA.

if(MSVC OR (WIN32 AND NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang))
  # MSVC lacks the vector extensions, and GCC does not align the stack for AVX there.
  message(FATAL_ERROR "On Windows, stridewise needs Clang for MinGW, such as llvm-mingw or zig c++")
endif()
option(STRIDEWISE_EMULATE_AVX_VNNI "Test the AVX-VNNI plans on any CPU with AVX2" OFF)

function(stridewise_configure target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/csrc ${PROJECT_SOURCE_DIR}/csrc/include)
  target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=off -fno-math-errno)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# Exports only what `map` lists, where the linker takes such a list. Elsewhere visibility alone decides.
function(stridewise_export target map)
  if(APPLE)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH @loader_path)
  elseif(NOT WIN32)
    set(map ${PROJECT_SOURCE_DIR}/cmake/${map})
    target_link_options(${target} PRIVATE LINKER:--version-script=${map})
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map} INSTALL_RPATH $ORIGIN)
  endif()
endfunction()

# Binds calls inside a library to its own functions. nodelete: the pool's threads outlive a dlclose.
function(stridewise_link_closed target)
  if(APPLE OR WIN32)
    return()
  endif()
  include(CheckLinkerFlag)
  check_linker_flag(CXX LINKER:-Bsymbolic-functions STRIDEWISE_BINDS_FUNCTIONS)
  target_link_options(${target} PRIVATE LINKER:-z,nodelete
    $<$<BOOL:${STRIDEWISE_BINDS_FUNCTIONS}>:LINKER:-Bsymbolic-functions>)
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")  # A sanitizer's runtime comes with the program.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

set(processor ${CMAKE_SYSTEM_PROCESSOR})
if(APPLE AND CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
  if(processor MATCHES ";")
    message(FATAL_ERROR "Build stridewise for one architecture at a time, and join the results with lipo")
  endif()
endif()

set(isas portable)
if(processor MATCHES "aarch64|arm64|ARM64")
  list(APPEND isas neon)
  set(flags_neon -DSW_NEON)
elseif(processor MATCHES "x86_64|AMD64")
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
  # GCC would clear and copy descriptors by string instructions, which take long to start, and pad code.
  target_compile_options(stridewise_baseline PRIVATE
    -mstringop-strategy=libcall -fno-align-jumps -fno-align-functions -falign-loops=16:4)
endif()
# Checking requests, describing them and storing plans is a third of this code, and little of its time.
set(cold_sources ${baseline_sources})
set(translating "(pooling|resampling|separable)/(operation|plan)")
list(FILTER cold_sources INCLUDE REGEX
  "/csrc/(api/.*|${translating}|.*/(problem|attributes|policy)|tensor/(derived|names|spatial|tags)|base/(affinity|cpu|files|platform|thread_count))\\.cpp$")
list(FILTER cold_sources EXCLUDE REGEX "/csrc/api/primitive\\.cpp$")
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
set(stridewise_objects $<TARGET_OBJECTS:stridewise_baseline>)

# Kernels never throw, and long padding before functions, jumps and loops is only bulk.
set(lean -fno-exceptions -fno-asynchronous-unwind-tables)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND lean -fno-align-jumps -fno-align-functions -falign-loops=16:4)
endif()
list(LENGTH isas isa_count)

foreach(isa ${isas})
  add_library(stridewise_${isa} OBJECT ${kernel_sources})
  stridewise_configure(stridewise_${isa})
  target_compile_definitions(stridewise_${isa} PRIVATE SW_ISA=${isa})
  # Kernels say where to unroll, so -O3 only adds bulk. They read one buffer as several types. GCC 12 warns
  # about the undefined values inside its own intrinsics.
  target_compile_options(stridewise_${isa} PRIVATE ${flags_${isa}} $<$<CONFIG:Release>:-O2> -fno-strict-aliasing
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
  target_compile_options(stridewise_${isa} PRIVATE "$<$<CONFIG:Release>:${lean}>")
  if(isa STREQUAL portable AND isa_count GREATER 1)  # Few CPUs then run it, and all carry it.
    target_compile_options(stridewise_${isa} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()
  list(APPEND stridewise_objects $<TARGET_OBJECTS:stridewise_${isa}>)
endforeach()

if(STRIDEWISE_EMULATE_AVX_VNNI)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/csrc/base/cpu.cpp ${PROJECT_SOURCE_DIR}/csrc/convolution/kernels/gemm.cpp
    APPEND PROPERTY COMPILE_DEFINITIONS SW_EMULATES_AVX_VNNI)
endif()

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
