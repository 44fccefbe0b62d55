#pragma once

#include <cstdint>

namespace hustings::testkit {

/// A free TCP port that the kernel gives to nobody else while this object lives. Connections to it
/// are refused until a server that sets SO_REUSEADDR listens there, and again once it has stopped.
class ReservedPort {
 public:
  ReservedPort();
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort();

  std::uint16_t number() const { return number_; }

 private:
  int socket_;
  std::uint16_t number_;
};

}  // namespace hustings::testkit
