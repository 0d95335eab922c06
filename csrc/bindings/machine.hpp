// How much memory the machine and the process have.
#pragma once

#include <cstdint>

namespace stridewise::python {

int64_t physical_bytes();
int64_t free_physical_bytes();
int64_t resident_bytes();

}  // namespace stridewise::python
