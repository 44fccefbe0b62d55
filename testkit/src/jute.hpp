#pragma once

#include <concepts>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

// The kit has its own few lines of ZooKeeper's encoding, so that a mistake in the library's cannot
// hide itself.
namespace hustings::testkit {

template <std::integral Integer>
std::string encode(Integer value) {
  std::string bytes;
  for (int shift = 8 * (static_cast<int>(sizeof value) - 1); shift >= 0; shift -= 8) {
    bytes += static_cast<char>(static_cast<std::uint64_t>(value) >> shift);
  }
  return bytes;
}

/// A string, a buffer or a whole frame: the length, then the bytes.
inline std::string encode(const std::string& bytes) {
  return encode(static_cast<std::int32_t>(bytes.size())) + bytes;
}

template <typename... Fields>
std::string record(const Fields&... fields) {
  return (encode(fields) + ...);
}

/// Throws std::runtime_error past the end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw std::runtime_error("a ZooKeeper record is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::int32_t int32() { return static_cast<std::int32_t>(big_endian(4)); }
  std::int64_t int64() { return static_cast<std::int64_t>(big_endian(8)); }
  /// A null buffer reads as empty.
  std::string buffer() {
    const std::int32_t size = int32();
    return std::string(take(size < 0 ? 0 : static_cast<std::size_t>(size)));
  }
  std::string_view rest() const { return rest_; }

 private:
  std::uint64_t big_endian(std::size_t size) {
    std::uint64_t value = 0;
    for (const char byte : take(size)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  std::string_view rest_;
};

/// The size of the frame at the front of `bytes` with its length prefix, as far as can be told.
inline std::size_t frame_size(std::string_view bytes) {
  return bytes.size() < 4 ? 4 : std::size_t{4} + static_cast<std::uint32_t>(Reader(bytes).int32());
}

}  // namespace hustings::testkit
