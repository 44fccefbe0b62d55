#include "wire/frames.hpp"

#include "wire/jute.hpp"

namespace hustings::wire {

void FrameDecoder::feed(std::string_view bytes) {
  buffer_.erase(0, consumed_);
  consumed_ = 0;
  buffer_ += bytes;
}

std::optional<std::string_view> FrameDecoder::next() {
  constexpr std::size_t prefix = 4;
  const std::string_view rest = std::string_view(buffer_).substr(consumed_);
  if (rest.empty() && buffer_.capacity() > 65536) {
    // One long listing must not stay resident for the life of the connection.
    std::string().swap(buffer_);
    consumed_ = 0;
  }
  if (rest.size() < prefix) return std::nullopt;
  const auto size = static_cast<std::uint32_t>(Reader(rest).int32());
  if (size > max_reply_size) throw Malformed("an oversized frame");
  if (rest.size() - prefix < size) return std::nullopt;
  consumed_ += prefix + size;
  return rest.substr(prefix, size);
}

}  // namespace hustings::wire
