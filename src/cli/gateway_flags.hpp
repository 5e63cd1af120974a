#pragma once

#include <vector>

#include "cli/command.hpp"
#include "cli/store_flag.hpp"
#include "gateway/options.hpp"

namespace tooltrace::cli {

/// The flags of every command that starts a gateway.
class GatewayFlags {
 public:
  GatewayFlags(std::string default_listen, std::string default_raw) : raw_(std::move(default_raw)) {
    options_.server.listen = std::move(default_listen);
  }

  std::vector<Option> options();
  /// Checks the values, and reads the key. Throws `Error`.
  [[nodiscard]] gateway::Options resolve() const;
  /// The variable that holds the upstream's key; empty if there is none.
  [[nodiscard]] const std::string& key_variable() const { return api_key_variable_; }
  [[nodiscard]] const StoreFlag& store() const { return store_; }
  /// For when the client's key is not passed on: hosted DeepSeek's is then in its usual variable.
  void assume_usual_key_variable();

 private:
  gateway::Options options_;
  StoreFlag store_;
  std::string api_key_variable_;
  std::string raw_;
  std::vector<std::string> environment_files_;
  std::string dialect_;
  std::int64_t threads_ = 0;
  std::int64_t idle_seconds_ = options_.server.idle_timeout.count();
};

}  // namespace tooltrace::cli
