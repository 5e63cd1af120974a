#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "experiment/pair.hpp"
#include "json/write.hpp"
#include "protocol/request_writer.hpp"
#include "protocol/wire.hpp"
#include "servers/profile.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/shell.hpp"

namespace tooltrace::experiment {
namespace {

namespace fs = std::filesystem;

constexpr int kPairFormat = 1;

constexpr std::string_view kReadme = R"(# A frozen failure

PRIVATE: these files hold real prompts and real reasoning. Do not post them. `tooltrace bundle` makes a copy that is
safe to share.

Each folder is for one server. `failing.json` and `passing.json` differ only in the cause, which `repro.json` names,
with the status and the error that were seen.

    sh FOLDER/failing.sh       sends one with curl
    tooltrace repro check .    sends both, and passes if the first still fails and the second passes
)";

std::string folder_name(std::size_t index, const Pair& pair) {
  return fmt::format("{}-{}", index + 1, servers::find_profile(pair.server) != nullptr ? pair.server : "server");
}

/// The body stays in its own file, so nothing in it can reach the shell. The key goes through a pipe, where no other
/// user can see it.
std::string script_for(const Pair& pair, std::string_view sample) {
  const std::string url = pair.url.empty()
                              ? fmt::format(R"("${{BASE_URL:?set it to the server, such as http://127.0.0.1:8000}}{}")",
                                            protocol::path_of(pair.protocol))
                              : shell_word(pair.url);
  const std::string_view headers = pair.protocol == Protocol::messages ? R"(anthropic-version: 2023-06-01\n)" : "";
  return fmt::format(R"~(#!/bin/sh
# Sends the {0} request, with the key in {1} if that is set. The last line is the status.
{{
  printf 'content-type: application/json\n{2}'
  [ -z "${{{1}:-}}" ] || printf 'authorization: Bearer %s\n' "${1}"
}} | curl --silent --show-error --no-buffer --globoff --header @- --data-binary "@$(dirname "$0")/{0}.json" \
  --write-out '\n%{{http_code}}\n' --url {3}
)~",
                     sample, pair.key_variable, headers, url);
}

Pair read_pair(const fs::path& folder, std::size_t index, json::Value target) {
  Pair pair{.server = target["server"].string(),
            .base_url = target["base_url"].string(),
            .url = target["url"].string(),
            .error = target["error"].string()};
  const std::optional<Protocol> protocol = protocol::protocol_named(target["protocol"].string());
  if (!protocol) throw Error(fmt::format("{}: a target has no known protocol", (folder / kFrozenManifest).string()));
  pair.protocol = *protocol;
  if (const auto status = target["status"].integer()) pair.status = static_cast<int>(*status);
  pair.failing = read_whole_file(folder / folder_name(index, pair) / "failing.json");
  pair.passing = read_whole_file(folder / folder_name(index, pair) / "passing.json");
  return pair;
}

}  // namespace

void write_frozen(const fs::path& folder, const Frozen& frozen) {
  for (const Pair& pair : frozen.pairs) {
    const std::string& name = pair.key_variable;
    const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
    if (name.empty() || is_digit(name[0]) || !std::ranges::all_of(name, is_plain))
      throw Error("--api-key-env takes the name of a variable, such as DEEPSEEK_API_KEY");
  }
  json::Array targets;
  for (std::size_t index = 0; index < frozen.pairs.size(); ++index) {
    const Pair& pair = frozen.pairs[index];
    const fs::path own = folder / folder_name(index, pair);
    create_private_folders(own);
    write_private_file(own / "failing.json", pair.failing);
    write_private_file(own / "passing.json", pair.passing);
    for (const std::string sample : {"failing", "passing"})
      write_private_file(own / (sample + ".sh"), script_for(pair, sample), FileKind::script);
    json::Object target;
    target.add("folder", folder_name(index, pair))
        .add_filled("server", pair.server)
        .add_filled("base_url", pair.base_url)
        .add_filled("url", pair.url);
    target.add("protocol", protocol::wire_of(pair.protocol).name);
    if (pair.status) target.add("status", *pair.status);
    targets.add(target.add_filled("error", pair.error));
  }
  json::Object manifest;
  manifest.add("type", "repro")
      .add("format", kPairFormat)
      .add("private", true)
      .add("cause", describe(frozen.cause).code);
  manifest.add("summary", frozen.summary).add("difference", frozen.difference).add("targets", targets);
  write_private_file(folder / "README.md", kReadme);
  write_private_file(folder / kFrozenManifest, manifest.text() + "\n");
}

Frozen read_frozen(const fs::path& folder) {
  const fs::path path = folder / kFrozenManifest;
  if (!fs::exists(path))
    throw Error(fmt::format("{} is not a frozen pair: it has no {}. tooltrace repro freeze makes one", folder.string(),
                            kFrozenManifest));
  const std::string text = read_whole_file(path);
  const json::Document manifest(text);
  const std::optional<diagnosis::Code> cause = diagnosis::code_named(manifest["cause"].string());
  if (manifest["format"].integer() != kPairFormat || !cause || !manifest["targets"].is_filled())
    throw Error(fmt::format("{}: it is damaged, or was written by a later tooltrace", path.string()));
  Frozen frozen{*cause, manifest["summary"].string(), manifest["difference"].string()};
  for (const json::Value target : manifest["targets"].items())
    frozen.pairs.push_back(read_pair(folder, frozen.pairs.size(), target));
  return frozen;
}

}  // namespace tooltrace::experiment
