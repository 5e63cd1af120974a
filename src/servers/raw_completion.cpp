#include "servers/raw_completion.hpp"

#include <fmt/core.h>

#include "servers/profile.hpp"

namespace tooltrace::servers {

bool always_gives_raw(std::string_view server, Protocol protocol) {
  if (server == "vllm") return protocol != Protocol::messages;
  return server == "llama.cpp" || (server == "sglang" && protocol == Protocol::chat);
}

std::string raw_advice(std::string_view server, Protocol protocol, bool was_tried) {
  if (find_profile(server) != nullptr && !is_engine(server))
    return "This server cannot give it. vLLM, SGLang and llama.cpp can.";
  if (is_engine(server) && !always_gives_raw(server, protocol)) {
    return fmt::format("{} Add --native, which records every completion, or use Chat Completions.",
                       protocol == Protocol::messages
                           ? "This server cannot give it on Messages."
                           : "On Responses this server gives it only for some answers that are not streamed.");
  }
  return was_tried ? "The server was not recognised. Name it with --server, if it is vllm, sglang or llama.cpp."
                   : "Record the loop with --raw auto.";
}

}  // namespace tooltrace::servers
