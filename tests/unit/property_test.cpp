#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <hustings/text.hpp>

#include <sstream>

#include "wire/frames.hpp"
#include "wire/jute.hpp"
#include "wire/protocol.hpp"

namespace hustings {
namespace {

using Strings = std::vector<std::string>;
namespace gen = rc::gen;

/// With a fixed seed, so that a failure comes back on every run.
template <class Property>
void check(Property property) {
  const auto result =
      rc::detail::checkTestable(std::move(property), rc::detail::TestMetadata{},
                                rc::detail::TestParams{.seed = 1, .maxSuccess = 300});
  std::ostringstream story;
  rc::detail::printResultMessage(result, story);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << story.str();
}

std::string text_of(const Strings& pieces) {
  std::string text;
  for (const std::string& piece : *gen::container<Strings>(gen::elementOf(pieces))) text += piece;
  return text;
}

TEST(FrameDecoder, FindsTheSameFramesHoweverTheBytesAreCut) {
  check([](const Strings& frames) {
    wire::Writer out;
    for (const std::string& frame : frames) out.bytes(frame);
    const std::string stream = out.take();
    const auto piece = *gen::inRange<std::size_t>(1, 200);

    wire::FrameDecoder decoder;
    Strings found;
    for (std::size_t at = 0; at < stream.size(); at += piece) {
      decoder.feed(std::string_view(stream).substr(at, piece));
      while (const auto frame = decoder.next()) found.emplace_back(*frame);
    }
    RC_ASSERT(found == frames);
  });
}

TEST(FrameDecoder, RefusesAnImpossibleLengthBeforeTheBodyComes) {
  check([](std::int32_t length) {
    wire::FrameDecoder decoder;
    decoder.feed(wire::Writer().int32(length).take());
    if (length < 0 || static_cast<std::size_t>(length) > wire::max_reply_size) {
      RC_ASSERT_THROWS_AS(decoder.next(), wire::Malformed);
    } else {
      RC_ASSERT(decoder.next().has_value() == (length == 0));
    }
  });
}

TEST(FrameDecoder, ReadsAWholeListingAndNoPartOfOne) {
  check([](const Strings& names) {
    wire::Writer out;
    out.int32(1).int64(2).int32(0).count(names.size());
    for (const std::string& name : names) out.bytes(name);
    const std::string frame = out.take();
    const wire::Request request{wire::Opcode::get_children};
    RC_ASSERT(wire::decode_reply(frame, request).children == names);

    const std::string part = frame.substr(0, *gen::inRange<std::size_t>(0, frame.size()));
    RC_ASSERT_THROWS_AS(wire::decode_reply(part, request), wire::Malformed);
  });
}

TEST(ConnectString, ReadsAnyValidListHoweverItIsSpaced) {
  check([] {
    ConnectString meant{.chroot = *gen::element<std::string>("", "/app", "/a b/é")};
    std::string typed = *gen::element<std::string>("", " ", "zk://");
    for (int left = *gen::inRange(1, 8); left > 0; --left) {
      meant.servers.push_back({*gen::element<std::string>("a", "zk-1.x", "10.0.0.5", "fe80::1%lo"),
                               *gen::nonZero<std::uint16_t>()});
      typed += to_string(meant.servers.back());
      if (left > 1) typed += *gen::element<std::string>(",", ", ", " ,\n");
    }
    typed += meant.chroot + *gen::element<std::string>("", "/", "\n", "/\r\n");
    RC_ASSERT(parse_connect_string(typed) == meant);
  });
}

TEST(ConnectString, RefusesAnyOtherTextInOneLine) {
  check([] {
    const std::string typed = *gen::scale(0.1, gen::exec([] {
                                            return text_of({"a", "2181", ":", ",", "/", "[", "]",
                                                            "::1", " ", "\n", "://", "\"", "\xff"});
                                          }));
    try {
      RC_ASSERT(!parse_connect_string(typed).servers.empty());
    } catch (const Error& error) {
      RC_ASSERT(error.code() == Errc::invalid_argument);
      RC_ASSERT(std::string_view(error.what()).find('\n') == std::string_view::npos);
    }
  });
}

}  // namespace
}  // namespace hustings
