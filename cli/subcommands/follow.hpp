#pragma once

#include <hustings/client.hpp>
#include <hustings/error.hpp>

#include <future>
#include <mutex>
#include <string>

namespace hustings::cli {

/// Runs a LeaderObserver or a Group until the process is killed, or throws its first error.
template <class Recipe, class Options, class OnChange>
[[noreturn]] void follow(const Client& client, const std::string& path, OnChange on_change) {
  std::promise<Error> failure;
  std::once_flag failed;
  const Recipe recipe(
      client, path, Options{.on_change = std::move(on_change), .on_error = [&](const Error& error) {
                              std::call_once(failed, [&] { failure.set_value(error); });
                            }});
  throw failure.get_future().get();
}

}  // namespace hustings::cli
