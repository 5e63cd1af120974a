// Each server's parser, as a change of the text before our own exact pipeline reads it.
#pragma once

#include <functional>
#include <string_view>

#include "protocol/answer_writer.hpp"
#include "simulator/sample.hpp"

namespace tooltrace::simulator {

/// Writes the answer. `on_step` gets each piece of the completion, once what it brought has been written.
void parse_sample(const Order& order, const Sample& sample, protocol::AnswerWriter& writer,
                  const std::function<void(std::string_view)>& on_step);

}  // namespace tooltrace::simulator
