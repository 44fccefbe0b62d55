#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace hustings::wire {

/// The server's default jute.maxbuffer. It hangs up on a longer request without a word.
inline constexpr std::size_t max_request_size = 1'048'575;
/// Replies are not held to jute.maxbuffer. This one fits a listing of half a million contenders.
inline constexpr std::size_t max_reply_size = std::size_t{64} << 20;

/// Cuts a byte stream into length-prefixed frames.
class FrameDecoder {
 public:
  void feed(std::string_view bytes);

  /// The next whole frame, valid until the next call. Throws Malformed on an impossible length.
  std::optional<std::string_view> next();

 private:
  std::string buffer_;
  std::size_t consumed_ = 0;
};

}  // namespace hustings::wire
