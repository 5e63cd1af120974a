#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "conversation/message.hpp"
#include "conversation/toolset.hpp"

namespace tooltrace {

/// Why a call cannot be run as it stands.
struct CallFlaw {
  enum class Kind : std::uint8_t { undeclared, not_json, wrapped, breaks_schema };
  Kind kind;
  std::string detail;
};

std::optional<CallFlaw> check_call(const Call& call, const Toolset& tools);

/// The tool has a schema, and the arguments were checked against all of it. A call can lack a flaw and still fail this.
bool is_fully_checked(const Call& call, const Toolset& tools);

/// The arguments are JSON inside a string, or inside one property that the schema does not have.
bool is_wrapped_twice(const Call& call, const Toolset& tools);

/// How the arguments of one call compare with those of an earlier copy of it.
struct ArgumentChange {
  /// Only what agents tidy: a default added, a null left out, white space at the ends of lines.
  bool cosmetic = false;
  /// The argument that differs; empty if they cannot be compared one by one.
  std::string key;
  std::string before;
  std::string after;
};

std::optional<ArgumentChange> compare_arguments(std::string_view before, std::string_view after);

/// For each of `originals`, which of `copies` stands for it: by id, else by meaning, else by name, else by place.
std::vector<std::optional<std::size_t>> pair_calls(const std::vector<Call>& originals, const std::vector<Call>& copies);

}  // namespace tooltrace
