#include "gateway/upstream.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::gateway {
namespace {

/// Servers have these under `/v1`, whatever the two base URLs say.
constexpr std::array<std::string_view, 4> kModelRoutes = {"/chat/completions", "/messages", "/responses", "/models"};
/// llama.cpp has other routes of these names at its root, so they follow the base URL.
constexpr std::array<std::string_view, 9> kOtherApiRoutes = {
    "/completions", "/embeddings", "/audio", "/images", "/files", "/batches", "/moderations", "/rerank", "/score"};

bool is_under(std::string_view path, std::string_view folder) {
  return !folder.empty() && path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool take_front(std::string_view& path, std::string_view folder) {
  while (path.starts_with("//")) path.remove_prefix(1);
  if (!is_under(path, folder)) return false;
  path.remove_prefix(folder.size());
  return true;
}

bool take_back(std::string& path, std::string_view end) {
  if (!path.ends_with(end)) return false;
  path.resize(path.size() - end.size());
  return true;
}

}  // namespace

Upstream::Upstream(const std::string& base_url, bool is_hosted_deepseek)
    : url_(net::parse_url(base_url)),
      shown_(base_url),
      is_hosted_deepseek_(is_hosted_deepseek || url_.host == "api.deepseek.com"),
      root_(url_.path) {
  trace::Secrets().take_from_url(shown_);
  while (root_.ends_with('/')) root_.pop_back();
  // People paste the whole endpoint.
  for (const std::string_view route : kModelRoutes) {
    if (route != "/models") take_back(root_, route);
  }
  base_has_v1_ = take_back(root_, "/v1");
  if (is_hosted_deepseek_) take_back(root_, "/anthropic");
  root_is_versioned_ = !base_has_v1_ && std::ranges::any_of(split(root_, '/'), [](std::string_view segment) {
    return segment == "beta" || (segment.size() > 1 && segment[0] == 'v' && is_digit(segment[1]));
  });
}

std::string Upstream::path_for(std::string_view path) const {
  // A client's base URL may name the upstream's host, for agents that look for it, and may repeat its prefix.
  if (path.substr(1).starts_with(url_.host) && is_under(path.substr(1), url_.host))
    path.remove_prefix(url_.host.size() + 1);
  take_front(path, root_);
  if (is_hosted_deepseek_) take_front(path, "/anthropic");
  bool asked_v1 = false;
  while (take_front(path, "/v1")) asked_v1 = true;
  const auto holds_path = [path](std::string_view route) { return is_under(path, route); };
  if (is_hosted_deepseek_ && (holds_path("/messages") || holds_path("/responses"))) {
    std::string root = root_;
    take_back(root, "/beta");
    return root.append(holds_path("/messages") ? "/anthropic/v1" : "").append(path);
  }
  const bool needs_v1 = asked_v1 || std::ranges::any_of(kModelRoutes, holds_path) ||
                        (base_has_v1_ && std::ranges::any_of(kOtherApiRoutes, holds_path));
  return std::string(root_).append(needs_v1 && !root_is_versioned_ ? "/v1" : "").append(path);
}

std::string Upstream::url_for(std::string_view target) const {
  const std::size_t mark = std::min(target.find('?'), target.size());
  std::string url = url_.origin + path_for(target.substr(0, mark));
  url += target.substr(mark);
  if (!url_.query.empty()) url.append(mark == target.size() ? "?" : "&").append(url_.query);
  return url;
}

}  // namespace tooltrace::gateway
