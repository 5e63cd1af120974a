#include <fmt/core.h>

#include <memory>

#include "cli/command.hpp"
#include "cli/io.hpp"
#include "dsml/encoder.hpp"
#include "dsml/strict_parser.hpp"
#include "dsml/tokens.hpp"
#include "report/completion.hpp"
#include "support/error.hpp"

namespace tooltrace::cli {
namespace {

constexpr int kRejected = 1;

struct DsmlFlags {
  std::string file = "-";
  std::string dialect{dsml::kDefaultDialect};
  std::string mode = "thinking";
  bool tolerant = false;

  [[nodiscard]] bool thinking() const {
    if (mode != "thinking" && mode != "chat") throw Error("--mode must be thinking or chat");
    return mode == "thinking";
  }
};

int encode(const DsmlFlags& flags) {
  const dsml::Dialect& dialect = dsml::dialect_named(flags.dialect);
  const bool thinking = flags.thinking();
  const std::string input = read_text_file(flags.file);
  const json::Document request(input);
  if (const auto& error = request.error())
    throw Error(report::rejection_text({"the request is not JSON", error->offset, std::string(error->cause)}, input));
  dsml::Encoded encoded = dsml::encode(request.root(), dialect, thinking);
  if (encoded.rejection) {
    encoded.rejection->offset += span_of(request.root().raw(), input).begin;
    tell(report::rejection_text(*encoded.rejection, input));
    return kRejected;
  }
  write_output(encoded.prompt);
  return 0;
}

int parse(const DsmlFlags& flags) {
  const dsml::Dialect& dialect = dsml::dialect_named(flags.dialect);
  const bool thinking = flags.thinking();
  const std::string input = read_text_file(flags.file);
  if (flags.tolerant) {
    write_output(report::scan_json(input, dialect, thinking).take() + "\n");
    return 0;
  }
  const dsml::Parsed parsed = dsml::parse_strictly(input, dialect, thinking);
  if (parsed.rejection) {
    tell(report::rejection_text(*parsed.rejection, input));
    if (parsed.rejection->name.starts_with("text_after") &&
        is_blank(std::string_view(input).substr(parsed.rejection->offset))) {
      tell("that is only a final line break, as an editor adds. Remove it, or use --tolerant");
    }
    return kRejected;
  }
  write_output(report::message_json(parsed.message).take() + "\n");
  return 0;
}

}  // namespace

Command dsml_command() {
  auto flags = std::make_shared<DsmlFlags>();
  std::vector<Option> options = {{"file", &flags->file, "FILE", "The input (default: standard input)"},
                                 dialect_option(flags->dialect),
                                 {"--mode", &flags->mode, "MODE", "thinking (the default) or chat"}};
  Command encoding{"encode", "Print the prompt for a chat request. Exits 1 if DeepSeek's encoder would reject it",
                   "tooltrace dsml encode request.json --dialect v4-0731 --mode thinking", options,
                   [flags] { return encode(*flags); }};
  options.push_back(
      {"--tolerant", &flags->tolerant, "", "Use the scanner, and list each departure from the format", true});
  Command parsing{"parse", "Print a completion's message as JSON. Exits 1 if DeepSeek's parser would reject it",
                  "tooltrace dsml parse completion.txt --tolerant", options, [flags] { return parse(*flags); }};
  return {.name = "dsml",
          .summary = "DeepSeek's prompt and completion format, alone",
          .example = encoding.example,
          .subcommands = {encoding, parsing}};
}

Option dialect_option(std::string& target) {
  std::string ids;
  for (const dsml::Dialect& dialect : dsml::dialects()) ids.append(ids.empty() ? "" : ", ").append(dialect.id);
  return {"--dialect", &target, "ID",
          fmt::format("The format's version: {} (default: {}{})", ids,
                      target.empty() ? "the one that the model's name gives, or else " : "", dsml::kDefaultDialect)};
}

}  // namespace tooltrace::cli
