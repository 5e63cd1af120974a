// The request to a server's plain completion endpoint, which runs no template and no parser.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "protocol/cut.hpp"
#include "serving/engine.hpp"

namespace tooltrace::serving {

inline constexpr std::string_view kCompletionRoute = "/v1/completions";

/// The members of a request that steer sampling, and the names of those that mean nothing here.
struct Sampling {
  /// JSON members, each after a comma.
  std::string members;
  std::vector<std::string> dropped;
  /// Several choices were asked for.
  bool is_plural = false;
};

Sampling read_sampling(std::string_view body, const protocol::Cut& cut);

/// `prompt` is JSON.
std::string completion_request(const Engine& engine, const Request& request, const Sampling& sampling,
                               std::string_view prompt, std::optional<std::int64_t> max_tokens);

/// For the server's `/tokenize`. With `add_special`, it adds what it would add to a prompt.
std::string tokenize_request(const Engine& engine, std::string_view model, std::string_view text, bool add_special);

}  // namespace tooltrace::serving
