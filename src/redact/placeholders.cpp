#include "redact/placeholders.hpp"

#include <re2/re2.h>

#include <array>
#include <utility>

#include "conversation/message.hpp"
#include "redact/captures.hpp"
#include "redact/vocabulary.hpp"
#include "servers/profile.hpp"
#include "support/crypto.hpp"
#include "support/text.hpp"

namespace tooltrace::redact {
namespace {

/// The group that matches is the key.
const std::array<LazyRE2, 7> kKeyPatterns = {{
    {R"((?s)(-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:END [A-Z ]*PRIVATE KEY[A-Z ]*-----|$)))", RE2::Latin1},
    {R"((?:\b|\\[nrt])((?:[srp]k[-_]|gh[pousr]_|github_pat_|glpat-|hf_|gsk_|xai-|npm_|pypi-|nvapi-|xox[a-z]-|AIza|ya29\.)[\w-]{12,})"
     R"(|(?:AKIA|ASIA)[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))",
     RE2::Latin1},
    {R"((?i)\b(?:bearer|authorization: *basic) +([\w.~+/=-]{8,}))", RE2::Latin1},
    {R"(://([^\s/@:]*:[^\s/]+)@)", RE2::Latin1},
    {R"((sk-[\w-]*[a-zA-Z0-9]{20}[\w-]*|(?:gh[pousr]_|hf_|AKIA)[a-zA-Z0-9]{16,}))", RE2::Latin1},
    {R"((?i)--[\w-]*(?:api-key|token|password|secret) +['"]?([^\s'"-][^\s'"]{5,}))", RE2::Latin1},
    {R"((?i)(?:(?:api|access|private)[_-]?key|secret(?:_\w+)?|token|passw(?:or)?d)\\?["']? *[:=] *\[?\\?(?:"([^"\\\n]{6,})|'([^'\\\n]{6,})|([^\s"'\\]{6,})))",
     RE2::Latin1},
}};

}  // namespace

std::string Placeholders::random_part() { return lower(random_token(10)); }

const std::string& Placeholders::of(std::string_view text) {
  std::string& placeholder = table_[digest_of(text)];
  if (placeholder.empty()) placeholder = "redacted-" + random_part();
  return placeholder;
}

std::string Placeholders::text(std::string_view text, Kinds kinds) {
  if (keeps(kinds)) return without_keys(text);
  const std::string_view core = trim(text);
  if (core.empty()) return std::string(text);
  const Span span = span_of(core, text);
  return std::string(text.substr(0, span.begin)).append(of(core)).append(text.substr(span.end));
}

std::string Placeholders::label(std::string_view text) { return is_label(text) ? std::string(text) : this->text(text); }

std::string Placeholders::id(std::string_view id) {
  const bool is_random = is_distinctive_id(id);
  if (id.empty() || (!is_random && is_label(id))) return std::string(id);
  std::string prefix(id.substr(0, id.find_last_of("_-") + 1));
  if (!is_label(prefix)) prefix = servers::is_exempt_from_reasoning(id) ? "call_00_ET_" : "";
  return prefix + of(id) + (is_random ? "" : "_0");
}

std::string Placeholders::without_keys(std::string_view text) {
  std::string clean(text);
  for (const LazyRE2& pattern : kKeyPatterns) {
    clean = replace_captures(clean, *pattern, [this](std::string_view key) {
      return key.starts_with("redacted-") ? std::string(key) : of(key);
    });
  }
  return clean;
}

}  // namespace tooltrace::redact
