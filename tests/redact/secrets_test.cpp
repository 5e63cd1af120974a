#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kit/files.hpp"
#include "report/bundle.hpp"
#include "support/text.hpp"
#include "trace/format.hpp"

namespace tooltrace::kit {
namespace {

using Json = nlohmann::ordered_json;

/// Puts a secret of its own into every string of a trace but those that are structure.
class Planter {
 public:
  explicit Planter(unsigned seed) : random_(seed) {}

  [[nodiscard]] int planted() const { return count_; }

  void plant(Json& value, const std::string& key) {
    if (key == "delta") return;
    if (value.is_string()) value = in_string(value, key);
    if (value.is_array()) std::ranges::for_each(value, [&](Json& item) { plant(item, key); });
    if (!value.is_object()) return;
    const bool is_arguments =
        key == "arguments" || (key == "input" && !value.contains("role") && !value.contains("type"));
    for (const auto& member : value.items()) plant(member.value(), is_arguments ? "argument" : member.key());
    if (is_arguments) value[secret()] = secret();
  }

 private:
  std::string secret() { return fmt::format("zqcanary{}yranacqz", ++count_); }

  std::string in_text(std::string text) {
    const std::size_t from = random_() % (text.size() + 1);
    return text.insert(std::min(text.find_first_of(" \n", from), text.size()), secret());
  }

  /// Each delta gets the start of a secret, and the next one its end.
  void split_over(Json& value, bool is_delta) {
    for (const auto& member : value.items()) {
      const bool is_inside = is_delta || member.key() == "delta";
      if (member.value().is_structured()) split_over(member.value(), is_inside);
      if (!is_inside || !member.value().is_string() || is_structure(member.key())) continue;
      // Inside a tag it could become part of a tool's name.
      const std::string piece = member.value();
      const bool was_in_tag = is_in_tag_;
      if (const std::size_t at = piece.find_last_of("<>"); at != std::string::npos) is_in_tag_ = piece[at] == '<';
      member.value() = fmt::format("{}{}{}", was_in_tag ? "" : "yranacqz", piece, is_in_tag_ ? "" : "zqcanary");
    }
  }

  std::string in_stream(const std::string& stream) {
    std::string planted;
    for (const std::string_view line : split(stream, '\n')) {
      Json event = Json::parse(line.starts_with("data:") ? line.substr(5) : "", nullptr, false);
      if (event.is_object()) {
        plant(event, "");
        split_over(event, false);
      }
      planted +=
          (event.is_object() ? "data: " + event.dump() : std::string(line) + (line.size() > 30 ? secret() : "")) + "\n";
    }
    return planted;
  }

  static bool is_structure(const std::string& key) {
    static const std::set<std::string> kKeys = {
        "type",  "name",           "namespace", "tool_name",       "event",  "ended",  "required",
        "model", "server_version", "artifact",  "artifact_sha256", "client", "started"};
    return kKeys.contains(key);
  }

  std::string in_string(const std::string& text, const std::string& key) {
    if (is_structure(key)) return text;
    if (key == "stream") return in_stream(text);
    if (key == "url")
      return fmt::format("https://{}.example/{}{}?{}={}", secret(), secret(),
                         text.substr(text.find('/', 8), text.find('?') - text.find('/', 8)), secret(), secret());
    if (key == "launch_flags")
      return fmt::format("{} --api-key {} --model /home/{}/model --host={}", text, secret(), secret(), secret());
    Json inner = Json::parse(text, nullptr, false);
    if (!inner.is_structured()) return in_text(text);
    plant(inner, key == "request" || key == "response" || key == "raw" ? "" : "arguments");
    return inner.dump();
  }

  std::mt19937 random_;
  int count_ = 0;
  bool is_in_tag_ = false;
};

std::vector<fs::path> every_trace() {
  std::vector<fs::path> traces = all_traces();
  for (const fs::path& folder : {source_dir() / "tests/data/variants", shared_dir() / "cases"})
    std::ranges::copy(traces_in(folder), std::back_inserter(traces));
  return traces;
}

report::Bundle bundle_of(const std::string& text, redact::Kinds kept = 0) {
  return report::make_bundle({[&](const auto& on_line) { std::ranges::for_each(parse_trace(text), on_line); }}, kept);
}

TEST(Redaction, NoPlantedSecretIsInAnyFileOfTheBundle) {
  int planted = 0;
  unsigned seed = 0;
  for (const fs::path& path : every_trace()) {
    Planter planter(++seed);
    std::string text;
    for (const trace::Line& line : parse_trace(read_file(path))) {
      Json value = Json::parse(trace::write_line(line));
      planter.plant(value, "");
      text += value.dump() + "\n";
    }
    for (const auto& [name, content] : bundle_of(text).files) {
      const std::size_t at = std::min(content.find("canary"), content.find("yranac"));
      EXPECT_EQ(at, std::string::npos) << path << " " << name << ": "
                                       << around(content, std::min(at, content.size()), 100);
    }
    planted += planter.planted();
  }
  EXPECT_GT(planted, 5000);
}

TEST(Redaction, EveryTraceKeepsItsVerdictAndBoundary) {
  for (const fs::path& path : every_trace()) EXPECT_EQ(bundle_of(read_file(path)).mismatch, "") << path;
}

TEST(Redaction, SoItDoesWhenOneKindOfTextIsKept) {
  unsigned turn = 0;
  for (const fs::path& path : every_trace()) {
    const auto kept = static_cast<redact::Kinds>(1U << (turn++ % 7));
    EXPECT_EQ(bundle_of(read_file(path), kept).mismatch, "") << path << " keeping " << redact::names_of(kept)[0];
  }
}

}  // namespace
}  // namespace tooltrace::kit
