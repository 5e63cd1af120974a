#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tooltrace::diagnosis {

/// In the order in which a call crosses them.
enum class Boundary : std::uint8_t { request, runtime, model, parser, harness, history };

inline constexpr std::array kBoundaries = {Boundary::request, Boundary::runtime, Boundary::model,
                                           Boundary::parser,  Boundary::harness, Boundary::history};

std::string_view name_of(Boundary boundary);

/// The names in catalog.def. The build copies them out, so that editing a sentence there recompiles only finding.cpp.
enum class Code : std::uint8_t {
#include "finding_names.inc"
};

struct CatalogEntry {
  std::string_view code;
  std::string_view meaning;
  std::string_view next;
};

std::span<const CatalogEntry> catalog();
const CatalogEntry& describe(Code code);
std::optional<Code> code_named(std::string_view code);

inline constexpr std::string_view kFix = "--fix";
inline constexpr std::string_view kRecoverCalls = "--recover-calls";

/// One line of evidence. The text is traced, so it may hold anything.
struct Evidence {
  std::string label;
  std::string text;
};

struct KnownFault;

struct KnownMatch {
  const KnownFault* fault;
  /// False if the server's version lies outside those known to have it.
  bool fits_version;
  std::string text;
};

struct Finding {
  Code code;
  /// More than one if the evidence fits several.
  std::vector<Boundary> boundaries;
  /// An error is a lost or damaged call, or a failed loop. Anything else is a warning.
  bool is_error = true;
  std::string summary;
  std::vector<Evidence> evidence;
  /// Replaces the catalog's experiment.
  std::string own_next;
  /// It follows from a fault that is reported before it.
  bool is_consequence = false;
  /// The gateway mended it.
  bool repaired = false;
  /// The flag with which the gateway would.
  std::string_view mended_by;
  std::int64_t exchange = 0;
  std::int64_t conversation = 0;
  /// The exchange whose answer it is about: an earlier one than `exchange`, if a later request failed to carry it back.
  std::int64_t turn = 0;
  /// The loop later went on.
  bool recovered = false;
  /// Set if `replay` can do the next experiment.
  std::optional<std::string> replay_flags;
  /// That as a whole command. Only a caller knows what to call the trace.
  std::string command;
  std::vector<KnownMatch> known;

  [[nodiscard]] std::optional<Boundary> boundary() const {
    return boundaries.size() == 1 ? std::optional(boundaries[0]) : std::nullopt;
  }
  [[nodiscard]] std::string_view next() const { return own_next.empty() ? describe(code).next : own_next; }

  /// For people: "error", "warning" or "repaired fault".
  [[nodiscard]] std::string_view severity() const;
  /// Such as "model or parser".
  [[nodiscard]] std::string place() const;
  /// Empty if no flag would mend it.
  [[nodiscard]] std::string remedy() const;

  Finding& mendable_with(std::string_view flag, bool is_mendable = true) {
    if (is_mendable) mended_by = flag;
    return *this;
  }
  /// Adds an excerpt of `text`.
  Finding& show(std::string label, std::string_view text);
  /// Adds two texts, each cut around the place where they part.
  Finding& contrast(std::string first_label, std::string_view first, std::string second_label, std::string_view second);
};

using Findings = std::vector<Finding>;

Finding error(Code code, Boundary boundary, std::string summary);
Finding warning(Code code, Boundary boundary, std::string summary);
/// The model's fault if its own words were seen. Otherwise it may be the parser's too.
Finding model_error(Code code, bool completion_seen, std::string summary);

/// A traced name, made short enough for a summary.
std::string named(std::string_view name);

}  // namespace tooltrace::diagnosis
