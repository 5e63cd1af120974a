#include "diagnosis/finding.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

constexpr std::size_t kExcerptBytes = 300;
constexpr std::size_t kContrastRadius = 60;
constexpr std::size_t kNameBytes = 60;

constexpr auto kCatalog = std::to_array<CatalogEntry>({
#define FINDING(name, code, meaning, next) {code, meaning, next},
#include "diagnosis/catalog.def"
#undef FINDING
});

}  // namespace

std::string_view name_of(Boundary boundary) {
  constexpr std::array<std::string_view, 6> kNames = {"request", "runtime", "model", "parser", "harness", "history"};
  return kNames.at(static_cast<std::size_t>(boundary));
}

std::span<const CatalogEntry> catalog() { return kCatalog; }

const CatalogEntry& describe(Code code) { return kCatalog.at(static_cast<std::size_t>(code)); }

std::optional<Code> code_named(std::string_view code) {
  const auto* const found = std::ranges::find(kCatalog, code, &CatalogEntry::code);
  return found == kCatalog.end() ? std::nullopt : std::optional(static_cast<Code>(found - kCatalog.begin()));
}

std::string_view Finding::severity() const {
  if (repaired) return "repaired fault";
  return is_error ? "error" : "warning";
}

std::string Finding::place() const {
  std::string text;
  for (const Boundary each : boundaries) text.append(text.empty() ? "" : " or ").append(name_of(each));
  return text;
}

std::string Finding::remedy() const {
  return mended_by.empty() ? "" : "The gateway mends this if you start it with " + std::string(mended_by) + ".";
}

Finding& Finding::show(std::string label, std::string_view text) {
  evidence.push_back({std::move(label), text.empty() ? "(empty)" : abridge(text, kExcerptBytes)});
  return *this;
}

Finding& Finding::contrast(std::string first_label, std::string_view first, std::string second_label,
                           std::string_view second) {
  const auto parting = static_cast<std::size_t>(std::ranges::mismatch(first, second).in1 - first.begin());
  const std::size_t centre = std::max(parting, kContrastRadius);
  return show(std::move(first_label), around(first, centre, kContrastRadius))
      .show(std::move(second_label), around(second, centre, kContrastRadius));
}

Finding error(Code code, Boundary boundary, std::string summary) {
  return {.code = code, .boundaries = {boundary}, .summary = std::move(summary)};
}

Finding warning(Code code, Boundary boundary, std::string summary) {
  return {.code = code, .boundaries = {boundary}, .is_error = false, .summary = std::move(summary)};
}

Finding model_error(Code code, bool completion_seen, std::string summary) {
  Finding finding = error(code, Boundary::model, std::move(summary));
  if (!completion_seen) {
    finding.boundaries.push_back(Boundary::parser);
    finding.own_next =
        "Capture the raw completion of this request. It shows whether the model or the parser is at fault.";
  }
  return finding;
}

std::string named(std::string_view name) { return "\"" + abridge(name, kNameBytes) + "\""; }

}  // namespace tooltrace::diagnosis
