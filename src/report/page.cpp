#include "report/page.hpp"

#include <fmt/core.h>
#include <boost/algorithm/hex.hpp>

#include "support/crypto.hpp"
#include "support/sha256.hpp"
#include "support/text.hpp"

namespace tooltrace::report {
namespace {

std::string source_hash(std::string_view text) {
  return fmt::format("'sha256-{}'", to_base64(boost::algorithm::unhex(sha256(text))));
}

}  // namespace

std::string page_policy(bool may_ask) {
  return fmt::format(
      "default-src 'none'; script-src {}; style-src {}; img-src data:; connect-src {}; base-uri 'none'; form-action "
      "'none'; "
      "require-trusted-types-for 'script'",
      source_hash(kPageScript), source_hash(kPageStyle), may_ask ? "'self'" : "'none'");
}

std::string page_html(std::string_view routes) {
  std::string data(routes);
  replace_all(data, "<", "\\u003c");  // JSON has it only inside strings.
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>tooltrace</title>
<link rel="icon" href="data:,">
<style>{}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="routes">{}</script>
<script>{}</script>
</html>
)",
                     page_policy(routes.empty()), kPageStyle, data, kPageScript);
}

}  // namespace tooltrace::report
