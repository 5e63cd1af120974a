// The routes beside the three protocols: identity, tokens, prompts, plain completions and the parser alone.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "net/http.hpp"
#include "protocol/request_reader.hpp"
#include "simulator/options.hpp"
#include "simulator/sample.hpp"

namespace tooltrace::simulator {

/// llama.cpp's one slot. Any thread may use it.
class Slot {
 public:
  void keep(const Sample& sample);
  [[nodiscard]] std::string json() const;

 private:
  mutable std::mutex mutex_;
  std::string prompt_;
  std::string completion_;
};

class SideRoutes {
 public:
  SideRoutes(const Options& options, const Slot& slot, protocol::RequestReader& reader)
      : options_(options), persona_(options.persona), slot_(slot), reader_(reader) {}

  /// Unset if this server has no such route.
  std::optional<net::Response> answer(std::string_view path, json::Value body);

 private:
  [[nodiscard]] std::optional<std::string> identity(std::string_view path) const;
  std::optional<std::string> tokens(std::string_view path, json::Value body);
  std::optional<std::string> parse(std::string_view path, json::Value body);
  std::string count_message_tokens(json::Value body);
  std::string prompt_for(json::Value body, Protocol protocol = Protocol::chat);
  /// The Chat answer that this server's parser makes of `completion`.
  std::string parsed(const std::string& chat_request, std::string completion, bool thinking);

  const Options& options_;
  Persona persona_;
  const Slot& slot_;
  protocol::RequestReader& reader_;
};

}  // namespace tooltrace::simulator
