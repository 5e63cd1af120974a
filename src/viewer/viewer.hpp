// The viewer's page and its routes, under /_tooltrace/. The page holds no data. Every route that does needs the token.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/http.hpp"
#include "report/bundle.hpp"
#include "viewer/conversations.hpp"

namespace tooltrace::viewer {

struct Options {
  store::Location store;
  /// Either a folder of runs, or the folder of one.
  std::filesystem::path runs;
  std::string token;
  /// Where the page opens, such as `c/12`. Empty for the list.
  std::string start;
  /// More may be recorded while the page is open.
  bool is_live = true;
  Conversations::CommandFor command_for;
};

/// For one thread at a time. It only reads.
class Viewer {
 public:
  explicit Viewer(Options options) : options_(std::move(options)) {}

  /// Never throws.
  net::Response serve(const net::Request& request);

 private:
  using Steps = std::span<const std::string_view>;

  /// These give nothing for a route that does not exist.
  std::optional<net::Response> route(Steps steps, const Query& query);
  std::optional<net::Response> conversation(store::Reader& reader, Steps steps, const Query& query);
  [[nodiscard]] std::optional<net::Response> run(Steps steps, const Query& query) const;
  [[nodiscard]] std::vector<std::filesystem::path> run_folders() const;

  Options options_;
  std::optional<store::Store> store_;
  Conversations conversations_;
};

}  // namespace tooltrace::viewer
