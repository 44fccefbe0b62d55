#pragma once

// The library is built with hidden symbols; this marks the ones that users may link.
#define HUSTINGS_EXPORT __attribute__((visibility("default")))
