// What the operating system says about this machine and process.
#pragma once

#include <string>

#include "support/matrix.h"

namespace bayesgpu {

// The cores this process may be scheduled on.
size_t schedulable_cores();

// Installed memory, in bytes.
double physical_memory();

// A hint for memory that is not yet touched and will be read from end to end, again and again.
void prefer_huge_pages(void* memory, size_t bytes);

// Why a shared library does not load, in the system's words, or "" if it does. It stays loaded.
std::string library_load_error(const std::string& name);

// The file behind a loaded library, or "".
#ifdef _WIN32
std::string module_path(const char* name);
#else
std::string module_path(void* symbol);
#endif

}  // namespace bayesgpu
