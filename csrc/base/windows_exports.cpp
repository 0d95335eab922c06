// A MinGW DLL exports whatever is not hidden. Under zig that includes its start-up code, which then clashes
// with that of any program or DLL that links it.
#if defined(_WIN32)
asm(".section .drectve, \"yni\"\n"
    ".ascii \" -exclude-symbols:atexit,_CRT_INIT,__mingw_module_is_dll,unw_getcontext,__unw_getcontext\"\n"
    ".text");
#endif
