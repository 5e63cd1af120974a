// Builds the Chat Completions traffic of tests. The tools are read(path, limit) and write(path, text).
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diagnosis/verdict.hpp"
#include "trace/line.hpp"

namespace tooltrace::kit {

extern const std::string_view kTools;
inline constexpr std::string_view kChatPath = "/v1/chat/completions";
inline constexpr std::string_view kCallId = "call_00_kw66qNnNto11bSfJVIdlV5Oo";

using Texts = std::vector<std::string>;

/// Replaces each § with the DSML token.
std::string marked(std::string_view text);
std::string invoke(std::string_view path = "a.txt", std::string_view name = "read");
std::string block(std::string_view invokes);

std::string say(std::string_view role, std::string_view text);
inline std::string user(std::string_view text = "Read a.txt.") { return say("user", text); }
std::string call(std::string_view id = kCallId, std::string_view arguments = R"({"path": "a.txt"})",
                 std::string_view name = "read");
/// `more` is further members, each after a comma.
std::string assistant(const Texts& calls, std::string_view more = R"(,"reasoning_content":"Look first.")",
                      std::string_view content = "");
std::string result(std::string_view id = kCallId, std::string_view text = "alpha");
std::string request(const Texts& messages, std::string_view more = "");
/// The finish reason follows from the message unless it is given.
std::string answer(std::string_view message, std::string_view finish = "");
std::string chunk(std::string_view delta, std::string_view finish = "");
inline constexpr std::string_view kDone = "data: [DONE]\n\n";

trace::Exchange round_trip(std::string request, std::string answer, int status = 200);
trace::Exchange refused(std::string request, std::string_view message, int status = 400);
trace::Note event(std::string_view kind, std::string_view id = kCallId, std::string_view more = "");

diagnosis::Verdict diagnose(const std::vector<trace::Line>& lines, bool expect_call = false);
/// Such as "broken at history: reasoning-missing ids-rewritten?", where ? marks a warning.
std::string outcome(const std::vector<trace::Line>& lines, bool expect_call = false);

}  // namespace tooltrace::kit
