// Ways to see that a blocking call is blocked, and that nothing is left when it has ended.
#pragma once

#include <future>

#include "election/scene.hpp"

namespace hustings::test {

/// How long a test looks on to see that something does not happen.
inline constexpr std::chrono::milliseconds a_while = 200ms;

template <class Call>
auto in_background(Call call) {
  return std::async(std::launch::async, std::move(call));
}

template <class Result>
[[nodiscard]] bool stays_blocked(const std::future<Result>& call) {
  return call.wait_for(a_while) == std::future_status::timeout;
}

[[nodiscard]] inline bool stays_standby(const Contender& contender) {
  return throughout(a_while, [&] { return !contender.election->is_leader(); });
}

/// Waits until `read` returns something that matches.
template <class Read, class Matcher>
testing::AssertionResult comes_to(Read read, const Matcher& matcher) {
  if (eventually([&] { return testing::Value(read(), matcher); })) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it is " << testing::PrintToString(read());
}

/// Waits until the scene has `count` ephemeral nodes apart from heartbeat records. A Hustings
/// contender in a queue has two.
inline testing::AssertionResult comes_to_have_nodes(Scene& scene, std::size_t count) {
  const auto nodes = [&] {
    std::vector<std::string> paths = scene.admin.ephemerals(parent_of(scene.path));
    std::erase_if(paths, [](const std::string& path) {
      return path.find("/heartbeat-") != std::string::npos;
    });
    return paths;
  };
  return comes_to(nodes, testing::SizeIs(count));
}

/// The leader's id, then the standbys'.
inline std::vector<std::string> ids_at(const Client& client, const std::string& path) {
  const Status line = status(client, path, patience);
  std::vector<std::string> ids;
  if (line.leader) ids.push_back(line.leader->id);
  for (const Participant& standby : line.standbys) ids.push_back(standby.id);
  return ids;
}

/// Scene::join for any layout. A race has no queue to find the contender in.
inline Contender& enter(Scene& scene, const std::string& id, ElectionOptions options = {},
                        ClientOptions client = {}) {
  Contender& contender = scene.add(id, std::move(options), std::move(client));
  contender.election->start();
  EXPECT_TRUE(
      comes_to([&] { return ids_at(contender.client, scene.path); }, testing::Contains(id)));
  return contender;
}

/// Scene::lead for any layout.
inline Contender& elect(Scene& scene, const std::string& id, ElectionOptions options = {},
                        ClientOptions client = {}) {
  Contender& contender = enter(scene, id, std::move(options), std::move(client));
  EXPECT_TRUE(contender.comes_to_lead());
  return contender;
}

/// Calls `lock` in the background, and waits for its node.
template <class Call>
std::future<Lock> queue_up(Scene& scene, Call lock) {
  const std::vector<std::string> before = scene.admin.children(scene.path);
  auto result = in_background(std::move(lock));
  EXPECT_TRUE(comes_to([&] { return scene.admin.children(scene.path); },
                       testing::Not(testing::IsSubsetOf(before))));
  return result;
}

inline auto election_layouts() {
  return testing::Values(Layout::latch, Layout::selector, Layout::kazoo, Layout::race);
}

inline std::string layout_name(const testing::TestParamInfo<Layout>& info) {
  return std::string(to_string(info.param));
}

}  // namespace hustings::test
