// Any text is either refused as a bad argument, or means the same once it is written out again.
#include <hustings/text.hpp>

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hustings;
  ConnectString parsed;
  try {
    parsed = parse_connect_string({reinterpret_cast<const char*>(data), size});
  } catch (const Error& error) {
    if (error.code() != Errc::invalid_argument) std::abort();
    return 0;
  }
  std::string written;
  for (const Server& server : parsed.servers) {
    written += (written.empty() ? "" : ",") + to_string(server);
  }
  if (parse_connect_string(written + parsed.chroot) != parsed) std::abort();
  return 0;
}
