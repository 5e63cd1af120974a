#include <gtest/gtest.h>

#include "json/value.hpp"
#include "kit/chat.hpp"
#include "kit/files.hpp"
#include "report/verdict.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

void check_case(const kit::fs::path& folder, json::Value expected) {
  const std::string name = expected["case"].string();
  const Verdict verdict = kit::diagnose(kit::parse_trace(kit::read_file(folder / (name + ".jsonl"))));
  const std::string text = report::verdict_json(verdict);
  const json::Document actual(text);
  for (const std::string_view key : {"verdict", "boundary", "candidates"}) {
    EXPECT_TRUE(!expected[key].exists() || json::same(actual[key], expected[key])) << name << ": " << text;
  }
  for (const json::Value also : expected["also"].items()) {
    EXPECT_TRUE(std::ranges::any_of(actual["findings"].items(), [&](json::Value each) {
      return json::same(each["boundary"], also);
    })) << name;
  }
  for (const Finding& finding : verdict.findings)
    EXPECT_FALSE(finding.evidence.empty()) << name << ": " << finding.summary;
  EXPECT_LE(split(report::verdict_text(verdict, name, {.width = 100}), '\n').size(), 25) << name;
}

void check_corpus(const kit::fs::path& folder) {
  if (!kit::fs::exists(folder)) GTEST_SKIP() << folder << " is absent";
  const std::string labels = kit::read_file(folder / "expected.jsonl");
  const std::vector<std::string_view> lines = split(trim(labels), '\n');
  EXPECT_EQ(lines.size(), kit::traces_in(folder).size());
  for (const std::string_view line : lines) {
    const json::Document expected(line);
    check_case(folder, expected.root());
  }
}

TEST(Corpus, ReconstructedReports) { check_corpus(kit::source_dir() / "tests/data/cases"); }
TEST(Corpus, VariantsWrittenWithoutTheRules) { check_corpus(kit::source_dir() / "tests/data/variants"); }
TEST(Corpus, CapturesOfRealClients) { check_corpus(kit::shared_dir() / "captures"); }
TEST(Corpus, TracesOfARealLlamaServer) { check_corpus(kit::shared_dir() / "scripted-model/traces"); }

TEST(Corpus, AHealthyTraceStaysHealthyWhereverItIsCut) {
  int checked = 0;
  for (const auto& path : kit::all_traces()) {
    std::vector<trace::Line> lines = kit::parse_trace(kit::read_file(path));
    if (kit::diagnose(lines).health != Health::healthy) continue;
    for (; !lines.empty(); lines.pop_back(), ++checked)
      EXPECT_EQ(kit::diagnose(lines).health, Health::healthy) << path << " at " << lines.size();
  }
  EXPECT_GT(checked, 50);
}

}  // namespace
}  // namespace tooltrace::diagnosis
