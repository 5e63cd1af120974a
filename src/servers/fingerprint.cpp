#include "servers/fingerprint.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "json/value.hpp"
#include "protocol/sse.hpp"

namespace tooltrace::servers {
namespace {

using json::Value;

/// The signs are in a stream's first and last events.
constexpr std::size_t kBytesAtEachEnd = 4096;

Identity identify_by_headers(const Headers& headers) {
  if (header(headers, "server") == "llama.cpp") return {"llama.cpp"};
  if (!header(headers, "x-generation-id").empty()) return {"openrouter"};
  return header(headers, "x-deepseek-request-id").empty() ? Identity{} : Identity{"deepseek"};
}

Identity identify_by_members(Value body) {
  static const LazyRE2 kVllm = {R"(^vllm-([^-]+))"};
  const Value choice = body["choices"].at(0);
  const std::string fingerprint = body["system_fingerprint"].string();
  // A router passes on the signs of the provider behind it, so its own come first.
  if (choice["native_finish_reason"].exists() ||
      (body["provider"].is_string() && body["id"].string().starts_with("gen-")))
    return {"openrouter"};
  if (std::string version; RE2::PartialMatch(fingerprint, *kVllm, &version)) return {"vllm", version};
  if (fingerprint == "fp_ollama") return {"ollama"};
  if (body["timings"]["predicted_n"].exists()) return {"llama.cpp", fingerprint};
  if (choice["matched_stop"].exists() || body["metadata"]["weight_version"].exists()) return {"sglang"};
  if (choice["stop_reason"].exists()) return {"vllm"};
  return body["usage"]["prompt_cache_hit_tokens"].exists() ? Identity{"deepseek"} : Identity{};
}

}  // namespace

Identity identify_by_answer(const Headers& headers, std::string_view body, bool streamed) {
  Identity found = identify_by_headers(headers);
  json::Document document;
  const auto weigh = [&](std::string_view text) {
    Identity seen = identify_by_members(document.parse(text));
    if (found.server.empty() || (seen.server == found.server && !seen.version.empty())) found = std::move(seen);
  };
  if (!streamed) {
    weigh(body);
    return found;
  }
  for (const std::string_view end :
       {body.substr(0, kBytesAtEachEnd), body.substr(body.size() - std::min(body.size(), kBytesAtEachEnd))}) {
    protocol::SseSplitter splitter;
    while (const auto event = splitter.next(end)) weigh(event->data.value_or(""));
  }
  return found;
}

Identity identify_by_url(std::string_view url) {
  if (url.starts_with("https://api.deepseek.com/")) return {"deepseek"};
  return url.starts_with("https://openrouter.ai/") ? Identity{"openrouter"} : Identity{};
}

Identity identify_by_models(const Headers& headers, std::string_view body) {
  const json::Document list(body);
  if (list["data"].at(0)["canonical_slug"].exists()) return {"openrouter"};
  const Value owner = list["data"].at(0)["owned_by"];
  for (const Profile& profile : profiles()) {
    // Resellers name DeepSeek as the owner too, but list other makers' models beside it.
    const auto is_own = [&](Value model) { return model["owned_by"].is(profile.owner); };
    if (owner.is_filled() && std::ranges::all_of(list["data"].items(), is_own)) return {std::string(profile.name)};
  }
  return identify_by_headers(headers);
}

std::vector<ServedModel> read_models(std::string_view list_of_models) {
  const json::Document list(list_of_models);
  std::vector<ServedModel> models;
  for (const Value model : list["data"].items())
    models.push_back({model["id"].string(), model["root"].string(), model["max_model_len"].integer()});
  return models;
}

std::string choose_model(std::string_view list_of_models) {
  const json::Document list(list_of_models);
  for (const std::string_view name : {"deepseek-v4", "deepseek"}) {
    for (const Value model : list["data"].items()) {
      if (contains(lower(model["id"].string()), name)) return model["id"].string();
    }
  }
  return list["data"].at(0)["id"].string();
}

Identity identify_by_version(const Profile& profile, std::string_view body) {
  const json::Document information(body);
  if (information["router_manager"].exists()) return {"sglang"};
  const Value version = information[profile.version_key];
  return version.is_string() && version.is_filled() ? Identity{std::string(profile.name), version.string()}
                                                    : Identity{};
}

}  // namespace tooltrace::servers
