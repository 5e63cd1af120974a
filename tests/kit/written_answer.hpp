#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "conversation/answer.hpp"
#include "conversation/request.hpp"

namespace tooltrace::kit {

inline constexpr std::array kProtocols = {Protocol::chat, Protocol::messages, Protocol::responses};

/// `message` as a server would send it. With a `piece` of 0 it is whole, and else a stream of that many characters an
/// event.
std::string write_answer(Protocol protocol, const Message& message, std::size_t piece, Finish finish = Finish::natural);

Answer read_answer(Protocol protocol, std::string_view body);

/// Such as `reasoning|content|read{"path": "a"}|`.
std::string summary(const Message& message);

}  // namespace tooltrace::kit
