# The extension module, stridewise._core. It uses the shared library that is installed beside it.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/csrc/bindings/*.cpp)
# NO_EXTRAS leaves out link-time optimisation, which would compile every binding again at each link.
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
stridewise_configure(_core)
# -O3 only adds bulk, and -Os makes the call on a tiny array a fifth slower.
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(_core PRIVATE stridewise)
stridewise_export(_core python_exports.map)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)  # Drops what pybind11's headers define and nothing calls.
  target_compile_options(_core PRIVATE -ffunction-sections -fdata-sections)
  target_link_options(_core PRIVATE LINKER:--gc-sections)
endif()
set_target_properties(_core PROPERTIES EXPORT_COMPILE_COMMANDS ON
  INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${CMAKE_INSTALL_LIBDIR})
# It includes the system's headers, whose macros would reach the other files.
set_source_files_properties(${PROJECT_SOURCE_DIR}/csrc/bindings/machine.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Most of a binding's compile time goes on pybind11's templates, which files compiled together share.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 9)
install(TARGETS _core DESTINATION .)

# Declarations for stridewise._cffi, from the headers that C programs include.
file(GLOB_RECURSE c_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/csrc/include/*.h)
function(stridewise_declare_for_cffi name)
  set(script ${PROJECT_SOURCE_DIR}/cmake/cffi_declarations.py)
  set(output ${PROJECT_BINARY_DIR}/${name}.cdef.gz)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/csrc/include/ OUTPUT_VARIABLE headers)
  separate_arguments(arguments NATIVE_COMMAND "${CMAKE_CXX_COMPILER_ARG1}")  # As in CXX="zig c++".
  add_custom_command(OUTPUT ${output} DEPENDS ${script} ${c_headers} VERBATIM
    COMMAND ${Python_EXECUTABLE} ${script} ${output} --headers ${headers} --compiler ${CMAKE_CXX_COMPILER} ${arguments})
  add_custom_target(stridewise_cffi_${name} ALL DEPENDS ${output})
  install(FILES ${output} TYPE LIB)
endfunction()
stridewise_declare_for_cffi(capi compat/v2/dnnl.h compat/v2/mkldnn.h)
stridewise_declare_for_cffi(bnns compat/bnns/bnns.h)
stridewise_declare_for_cffi(last_error stridewise/last_error.h)
