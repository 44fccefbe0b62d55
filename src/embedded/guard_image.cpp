#include "embedded/guard_image.hpp"

// The guard's executable is part of the library, so there is nothing to install or to find.
asm(".pushsection .rodata\n"
    ".global hustings_guard_begin, hustings_guard_end\n"
    ".hidden hustings_guard_begin, hustings_guard_end\n"
    "hustings_guard_begin: .incbin \"" HUSTINGS_GUARD_FILE
    "\"\n"
    "hustings_guard_end:\n"
    ".popsection");

extern "C" const char hustings_guard_begin[];
extern "C" const char hustings_guard_end[];

std::string_view hustings::detail::guard_image() {
  return {hustings_guard_begin, hustings_guard_end};
}
