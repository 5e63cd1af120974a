// The flags of every experiment: how to reach its servers, and what to change in a request.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "cli/store_flag.hpp"
#include "experiment/recording.hpp"
#include "experiment/variation.hpp"
#include "gateway/options.hpp"

namespace tooltrace::cli {

class TargetFlags {
 public:
  std::vector<Option> options();
  Option model_option();

  /// For the server at `index` of `urls`. Throws `Error`.
  [[nodiscard]] gateway::Options resolve(const std::vector<std::string>& urls, std::size_t index = 0) const;
  /// These are empty where the user gave none.
  [[nodiscard]] std::string model(std::size_t index = 0) const;
  [[nodiscard]] std::string server(std::size_t index = 0) const;
  [[nodiscard]] std::string key_variable(const std::vector<std::string>& urls, std::size_t index = 0) const;
  [[nodiscard]] bool names_key() const { return !key_variables_.empty(); }
  [[nodiscard]] const StoreFlag& store() const { return store_; }

  /// `asked`, or else where a gateway of the user's own sent that exchange. Throws `Error` for a file's.
  [[nodiscard]] static std::string upstream_for(const experiment::Recording& recording, std::int64_t number,
                                                const std::string& asked);

 private:
  std::vector<std::string> key_variables_;
  std::vector<std::string> servers_;
  std::vector<std::string> models_;
  std::vector<std::string> environment_files_;
  std::string ca_file_;
  std::int64_t timeout_ = 120;
  StoreFlag store_;
};

class VariationFlags {
 public:
  std::vector<Option> options();
  /// Throws `Error`.
  [[nodiscard]] experiment::Variation resolve() const;

 private:
  std::string stream_;
  std::string thinking_;
  std::string tool_choice_;
  std::int64_t max_tokens_ = -1;
};

/// Throws `Error`.
Protocol protocol_from(const std::string& name);

/// Where a script finds the key if the user has named no variable.
inline constexpr std::string_view kUsualKeyVariable = "TOOLTRACE_API_KEY";

}  // namespace tooltrace::cli
