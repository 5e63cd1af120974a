#include <gtest/gtest.h>

#include "dsml/encoder.hpp"
#include "dsml/strict_parser.hpp"
#include "dsml/tokens.hpp"
#include "json/splice.hpp"
#include "kit/files.hpp"
#include "kit/property.hpp"
#include "report/completion.hpp"

namespace tooltrace::dsml {
namespace {

void for_each_vector(std::string_view file, std::size_t count,
                     const std::function<void(json::Value, const Dialect&, bool)>& check) {
  const std::string text = kit::read_file(kit::source_dir() / "tests/data/vectors" / file);
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  EXPECT_EQ(lines.size(), count);
  for (const std::string_view line : lines) {
    const json::Document vector(line);
    SCOPED_TRACE(vector["id"].string() + " " + vector["tier"].string());
    check(vector.root(), dialect_named(vector["version"].string()), vector["mode"].is("thinking"));
  }
}

std::string_view name_of(const std::optional<Rejection>& rejection) { return rejection ? rejection->name : ""; }

TEST(Vectors, EveryConversationEncodesAsTheReferenceDoes) {
  for_each_vector("encode.jsonl", 154, [](json::Value vector, const Dialect& dialect, bool thinking) {
    const Encoded encoded = encode(vector, dialect, thinking);
    EXPECT_EQ(name_of(encoded.rejection), vector["error"].string());
    EXPECT_EQ(encoded.prompt, vector["prompt"].string());
  });
}

TEST(Vectors, EveryCompletionParsesAsTheReferenceDoes) {
  for_each_vector("parse.jsonl", 79, [](json::Value vector, const Dialect& dialect, bool thinking) {
    const Parsed parsed = parse_strictly(vector["text"].string(), dialect, thinking);
    EXPECT_EQ(name_of(parsed.rejection), vector["error"].string());
    const std::string text = report::message_json(parsed.message).take();
    const json::Document message(text);
    EXPECT_TRUE(parsed.rejection || json::same(message.root(), vector["message"])) << text;
  });
}

TEST(Vectors, TheOfficialCasesMatch) {
  const kit::fs::path folder = kit::shared_dir() / "vectors/official";
  if (!kit::fs::exists(folder)) GTEST_SKIP() << folder << " is absent";
  const auto check = [&](const std::string& request, const std::string& output, std::string_view dialect) {
    const json::Document document(request);
    EXPECT_EQ(encode(document.root(), dialect_named(dialect), true).prompt, kit::read_file(folder / output))
        << output << " " << dialect;
  };
  for (const std::string number : {"1", "2", "3"}) {
    for (const char* dialect : {"v4-preview", "v4-0731"})
      check(kit::read_file(folder / ("v4/test_input_" + number + ".json")), "v4/test_output_" + number + ".txt",
            dialect);
  }
  check(kit::read_file(folder / "v4.1/test_input_1.json"), "v4.1/test_output_1.txt", "v4.1");
  // vLLM gives the tools a system message of their own.
  const std::string text = kit::read_file(folder / "v3.2/test_input.json");
  const json::Document input(text);
  json::Splice splice(text);
  splice.prepend(input["messages"], R"({"role":"system"})");
  check(splice.apply(), "v3.2/test_output_vllm_parity.txt", "v3.2");
}

TEST(Dsml, ParsingWhatWeEncodeGivesTheMessageBack) {
  kit::for_all(2000, [](kit::Choices& choices) {
    const Dialect& dialect = dialects()[choices.below(dialects().size())];
    const auto words = [&] { return choices.text({"a", " ", "\n", "메", "\"", "\\", "<b>", "</", "`", "\t"}, 6); };
    Message message{.text = words(), .reasoning = {.text = "R" + words()}};
    for (std::size_t calls = choices.below(3); calls > 0; --calls) {
      std::string arguments;
      for (std::size_t keys = choices.below(3); keys > 0; --keys) {
        const std::string value = choices.below(2) == 0
                                      ? json::quote(words())
                                      : std::string(choices.one_of({"1", "1.5", "null", R"({"a": [true, "x"]})"}));
        arguments.append(arguments.empty() ? "" : ", ").append("\"k" + std::to_string(keys) + "\": ").append(value);
      }
      message.calls.push_back({.name = "tool", .arguments = "{" + arguments + "}"});
    }
    const std::string original = report::message_json(message).take();
    const std::string request = R"([{"role":"user","content":"U"},)" + original + "]";
    const json::Document document(request);
    const std::string prompt = encode(document.root(), dialect, true).prompt;
    const Parsed parsed =
        parse_strictly(std::string_view(prompt).substr(prompt.find(kThink) + kThink.size()), dialect, true);
    return report::message_json(parsed.message).text() == original ? "" : "differs on " + original;
  });
}

}  // namespace
}  // namespace tooltrace::dsml
