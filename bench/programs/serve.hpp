// The line protocol between the harness and its programs. See README.md.
#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace hustings::bench {

/// CLOCK_MONOTONIC in nanoseconds, which Java and Python read too.
inline std::int64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

inline void say(const std::string& line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

using Words = std::vector<std::string>;
/// Takes the words after the verb, and returns the words of the answer.
using Verb = std::function<std::string(const Words&)>;

/// A verb with nothing to answer.
template <typename Action>
Verb silent(Action action) {
  return [action](const Words& words) {
    action(words);
    return std::string();
  };
}

/// Answers each line of standard input, up to its end.
inline void serve(const std::map<std::string, Verb>& verbs) {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string verb;
    words >> verb;
    try {
      say("ok " + verbs.at(verb)({std::istream_iterator<std::string>(words), {}}));
    } catch (const std::exception& error) {
      say(fmt::format("error {}: {}", line, error.what()));
    }
  }
}

}  // namespace hustings::bench
