#include "trace/credentials.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"
#include "trace/reading.hpp"
#include "trace/server_information.hpp"

namespace tooltrace::trace {
namespace {

constexpr std::string_view kMask = "REDACTED";
constexpr std::size_t kShortestRealKey = 8;

bool is_credential_word(std::string_view word) {
  constexpr std::array<std::string_view, 9> kEndings = {
      "key", "token", "secret", "password", "cookie", "signature", "credential", "credentials", "authorization"};
  constexpr std::array<std::string_view, 6> kWords = {"auth", "authentication", "jwt", "sig", "pass", "passwd"};
  const auto ends_word = [word](std::string_view ending) {
    return word.size() >= ending.size() && equal_ignoring_case(word.substr(word.size() - ending.size()), ending);
  };
  return std::ranges::any_of(kEndings, ends_word) ||
         std::ranges::any_of(kWords, [word](std::string_view known) { return equal_ignoring_case(word, known); });
}

}  // namespace

bool is_credential_name(std::string_view name) {
  if (equal_ignoring_case(name, "sec-websocket-protocol")) return true;  // Browsers have no other place for a key.
  for (std::size_t begin = 0, end = 0; end <= name.size(); ++end) {
    if (end < name.size() && is_letter(name[end])) continue;
    if (is_credential_word(Span{begin, end}.in(name))) return true;
    begin = end + 1;
  }
  return false;
}

std::string_view credential_of(const Header& field) {
  const std::string_view value = trim(field.value);
  return field.name.ends_with("authorization") ? trim(value.substr(value.find(' ') + 1)) : value;
}

void Secrets::add(std::string_view secret) {
  if (!secret.empty() && std::ranges::find(values_, secret) == values_.end()) values_.emplace_back(secret);
}

void Secrets::take_from(Headers& headers) {
  std::erase_if(headers, [this](const Header& field) {
    if (!is_credential_name(field.name)) return false;
    add(credential_of(field));
    return true;
  });
}

void Secrets::take_from_url(std::string& url) {
  if (const std::size_t scheme_end = url.find("://"); scheme_end < url.find('?')) {
    const std::size_t begin = scheme_end + 3;
    const std::string_view authority = std::string_view(url).substr(begin, url.find_first_of("/?", begin) - begin);
    if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
      const std::string_view user = authority.substr(0, at);
      add(user.substr(user.find(':') + 1));
      url.erase(begin, at + 1);
    }
  }
  const std::size_t query = url.find('?');
  if (query == std::string::npos) return;
  std::string masked = url.substr(0, query + 1);
  for (const std::string_view parameter : split(std::string_view(url).substr(query + 1), '&')) {
    const std::size_t equals = parameter.find('=');
    const bool is_secret = equals != std::string_view::npos && is_credential_name(parameter.substr(0, equals));
    if (is_secret && parameter.substr(equals + 1) != kMask) add(parameter.substr(equals + 1));
    masked.append(is_secret ? parameter.substr(0, equals + 1) : parameter).append(is_secret ? kMask : "").append("&");
  }
  masked.pop_back();
  url = std::move(masked);
}

void Secrets::mask(std::string& text) const {
  for (const std::string& secret : values_) {
    if (secret.size() >= kShortestRealKey) replace_all(text, secret, kMask);
  }
}

bool Secrets::are_in(std::string_view text) const {
  return std::ranges::any_of(values_, [text](const std::string& secret) {
    return secret.size() >= kShortestRealKey && contains(text, secret);
  });
}

bool remove_credentials(Exchange& exchange, const Answer* answer, Secrets secrets) {
  keep_used_information(exchange);
  secrets.take_from_url(exchange.url);
  secrets.take_from(exchange.request_headers);
  secrets.take_from(exchange.response_headers);
  secrets.mask(exchange.url);
  secrets.mask(exchange.error);
  secrets.mask(exchange.first_refusal);
  for (Headers* headers : {&exchange.request_headers, &exchange.response_headers}) {
    for (Header& field : *headers) {
      if (field.name == "location" || field.name == "referer") secrets.take_from_url(field.value);
      secrets.mask(field.value);
    }
  }
  const auto is_models = [](const Answer& read) { return read.has_output() && !read.error; };
  if ((answer != nullptr && is_models(*answer)) || !secrets.are_in(exchange.answer)) return false;
  const std::optional<Protocol> protocol = exchange.protocol();
  if (answer == nullptr && protocol && is_models(read_answer(*protocol, exchange, exchange.answer))) return false;
  secrets.mask(exchange.answer);
  if (exchange.delivered) secrets.mask(*exchange.delivered);
  return true;
}

}  // namespace tooltrace::trace
