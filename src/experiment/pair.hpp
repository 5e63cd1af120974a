// A failing request and a passing one that differ only in the cause, and the folder that keeps them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "experiment/checklist.hpp"
#include "experiment/trial.hpp"

namespace tooltrace::experiment {

struct Pair {
  /// Empty if it is not known.
  std::string server;
  /// Both are empty if only a file says where the server is.
  std::string base_url;
  std::string url;
  Protocol protocol = Protocol::chat;
  /// Where its scripts find the key.
  std::string key_variable;
  std::string failing;
  std::string passing;
  /// What the failing request got, if it was sent to this server.
  std::optional<int> status;
  std::string error;
};

struct Frozen {
  diagnosis::Code cause;
  std::string summary;
  /// Such as "the reasoning is sent back".
  std::string difference;
  std::vector<Pair> pairs;
};

inline constexpr std::string_view kFrozenManifest = "repro.json";
/// The result of the latest `repro check`, and its exchanges.
inline constexpr std::string_view kCheckFile = "checked.json";
inline constexpr std::string_view kCheckTraceFile = "checked.jsonl";

void write_frozen(const std::filesystem::path& folder, const Frozen& frozen);
/// Throws `Error`.
Frozen read_frozen(const std::filesystem::path& folder);

/// With or without `/v1`.
bool same_base_url(const std::string& first, const std::string& second);

bool is_about_reasoning(diagnosis::Code code);

/// Whether the server put `reasoning`, which `with` has and `without` lacks, into the prompt, and how that shows.
std::optional<std::pair<bool, std::string>> reads_reasoning(const Trial& with, const Trial& without,
                                                            std::string_view reasoning);

/// It passes if the first fails for `cause` and the second does not fail.
Check judge_pair(diagnosis::Code cause, const Trial& failing, const Trial& passing);

/// Hosted DeepSeek can restore reasoning from the ids that it made, so a test of missing reasoning must not have them.
std::string invented_id(std::size_t number);

}  // namespace tooltrace::experiment
