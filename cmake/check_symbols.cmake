# Fails if one of OBJECTS, built for ISA, defines a weak symbol outside that ISA's namespaces. The linker
# could pick that copy for every caller, and the library would crash on a CPU without the ISA.

set(strays)
foreach(object ${OBJECTS})
  execute_process(COMMAND ${NM} --defined-only --extern-only --demangle ${object}
    OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9a-f]+ [WVu] [^\n]+" symbols "${listing}")
  # The last two are the compilers' own hooks for exceptions, the same on every ISA.
  list(FILTER symbols EXCLUDE REGEX "::(for_)?${ISA}::|__gxx_personality_v0|__clang_call_terminate")
  foreach(symbol ${symbols})
    string(APPEND strays "\n  ${object}: ${symbol}")
  endforeach()
endforeach()

if(strays)
  message(FATAL_ERROR "Code built for ${ISA} is visible to other ISAs:${strays}")
endif()
