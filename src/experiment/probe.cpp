#include "experiment/probe.hpp"

#include <fmt/core.h>

#include "dsml/dialect.hpp"
#include "json/write.hpp"
#include "protocol/request_writer.hpp"
#include "protocol/wire.hpp"
#include "servers/thinking.hpp"
#include "support/text.hpp"

namespace tooltrace::experiment {
namespace {

constexpr std::string_view kMarker = " This sentence is here to show whether the server reads the field that holds it.";

std::string switch_text(const Manner& manner) {
  const std::string members = vary("{}", manner.protocol, {.thinking = true}, manner.switch_of);
  return members.substr(1, members.size() - 2);
}

/// The first request, its answer under invented ids, and the results.
std::vector<Message> history_after(const Trial& first) {
  Message turn = first.answer.message;
  for (std::size_t index = 0; index < turn.calls.size(); ++index) turn.calls[index].id = invented_id(index);
  return {tasks()[0].prompt(), turn, results_for(tasks()[0], turn)};
}

class Prober {
 public:
  Prober(Lab& lab, Probed& probed) : lab_(lab), probed_(probed), manner_(probed.manner) {}

  void try_samples() {
    std::vector<Message> history = history_after(probed_.first());
    Pair& pair = probed_.pair.emplace(
        Pair{lab_.identity().server, lab_.base_url(), lab_.url_of(manner_.protocol), manner_.protocol});
    pair.passing = body(history);
    history[1].reasoning = {};
    pair.failing = body(history);
    const Trial& failing = probed_.failing.emplace(lab_.send(manner_.protocol, pair.failing));
    probed_.passing = lab_.send(manner_.protocol, pair.passing);
    pair.status = failing.exchange.status;
    pair.error = failing.answer.error.value_or("");
  }

  void try_fields() {
    std::vector<Message> history = history_after(probed_.first());
    const Reasoning emitted = history[1].reasoning;
    const auto send_with = [&](ReasoningField field, std::string text) {
      history[1].reasoning = {
          .presence = Presence::present, .field = field, .text = std::move(text), .seal = emitted.seal};
      return lab_.send(manner_.protocol, body(history));
    };
    const Trial control = probed_.failing->exchange.was_accepted() ? *probed_.failing : send_with(emitted.field, ".");
    for (const ReasoningField field : manner_.protocol == Protocol::chat
                                          ? std::vector{ReasoningField::reasoning_content, ReasoningField::reasoning}
                                          : std::vector{emitted.field}) {
      const Trial trial = send_with(field, emitted.text + std::string(kMarker));
      FieldTest& test = probed_.fields.emplace_back(FieldTest{field});
      if (!trial.exchange.was_accepted()) {
        test.evidence = fmt::format("a {}", trial.exchange.status.value_or(0));
        if (trial.has(diagnosis::Code::reasoning_missing)) test.is_read = false;
      } else if (auto read = reads_reasoning(trial, control, kMarker)) {
        test = {field, read->first, std::move(read->second)};
      }
    }
  }

  void try_switch(const Probed& earlier) {
    std::vector<Message> history = history_after(earlier.first());
    Trial as_it_was = lab_.send(manner_.protocol, body(history));
    Reasoning& reasoning = history[1].reasoning;
    const ReasoningField own = probed_.first().answer.message.reasoning.field;
    if (reasoning.field == own && reasoning.details.empty()) {
      probed_.switched = {as_it_was, as_it_was};
      return;
    }
    reasoning.field = own == ReasoningField::reasoning_details ? ReasoningField::reasoning : own;
    reasoning.details.clear();
    probed_.switched = {std::move(as_it_was), lab_.send(manner_.protocol, body(history))};
  }

  void try_required() {
    for (const bool stream : {false, true}) {
      Variation variation{
          .stream = stream,
          .thinking = probed_.forced_loops.empty() || probed_.forced_loops[0].variation.thinking.value_or(true),
          .tool_choice = "required"};
      LoopRun run = run_loop(lab_, manner_, tasks()[0], variation);
      if (variation.thinking == true && run.trials[0].has(diagnosis::Code::tool_choice_refused)) {
        variation.thinking = false;
        probed_.forced_loops.push_back(run_loop(lab_, manner_, tasks()[0], {.stream = stream, .thinking = false}));
        run = run_loop(lab_, manner_, tasks()[0], variation);
      }
      probed_.forced_loops.push_back(std::move(run));
    }
  }

  void try_plain_requests() {
    const std::vector<Message> greeting = {{.role = Role::user, .text = "Reply with the one word: ready."}};
    probed_.without_tools =
        lab_.send(manner_.protocol, vary(protocol::write_request(manner_.protocol, manner_.model, greeting, ""),
                                         manner_.protocol, {.thinking = true}, manner_.switch_of));
    const std::string_view key = protocol::wire_of(manner_.protocol).history_key;
    probed_.unfit = lab_.send(manner_.protocol, json::Object().add("model", manner_.model).add(key, 0).take());
  }

 private:
  [[nodiscard]] std::string body(std::span<const Message> history) const {
    return manner_.body(history, {.thinking = true});
  }

  Lab& lab_;
  Probed& probed_;
  const Manner& manner_;
};

bool has_sample(const Probed& probed) {
  const Message& turn = probed.first().answer.message;
  return probed.first().is_healthy() && !turn.calls.empty() && !is_blank(turn.reasoning.text);
}

/// Finds the way to switch thinking on, and runs the first loop with it.
LoopRun find_manner(Lab& lab, Manner& manner) {
  const auto run_with = [&](std::string_view server) {
    manner.switch_of = server;
    return run_loop(lab, manner, tasks()[0], {.stream = false, .thinking = true});
  };
  const auto thinks = [](const LoopRun& run) { return !run.trials[0].answer.message.reasoning.text.empty(); };
  const std::string known = lab.identity().server;
  LoopRun first = run_with(known);
  if (thinks(first) || !known.empty()) return first;
  for (const std::string_view server : {"vllm", "llama.cpp", "ollama", "openrouter"}) {
    if (LoopRun other = run_with(server); thinks(other)) return other;
  }
  manner.switch_of = known;
  return first;
}

/// The parser that a server says it runs. Empty if it does not say.
std::string ask_for_parser(Lab& lab) {
  const std::string server = lab.identity().server;
  if (server != "sglang" && server != "llama.cpp") return "";
  const trace::Exchange told = lab.ask(server == "sglang" ? "/server_info" : "/props");
  const json::Document information(told.answer);
  if (server == "sglang") return information["tool_call_parser"].string();
  const std::string chat_template = information["chat_template"].string();
  return chat_template.empty()
             ? ""
             : fmt::format("from a template {} DSML", contains(chat_template, "DSML") ? "with" : "without");
}

}  // namespace

Probed probe(Lab& lab, Manner manner, const Probed* earlier, const std::function<void(std::string_view)>& on_step) {
  Probed probed{.base_url = lab.base_url(), .manner = std::move(manner)};
  for (const bool stream : {false, true}) {
    for (const Task& task : tasks()) {
      on_step(fmt::format("{}{}", task.name, stream ? ", streamed" : ""));
      probed.loops.push_back(probed.loops.empty()
                                 ? find_manner(lab, probed.manner)
                                 : run_loop(lab, probed.manner, task, {.stream = stream, .thinking = true}));
    }
    if (stream || !has_sample(probed)) continue;
    on_step("the reasoning's way back");
    Prober(lab, probed).try_samples();
    Prober(lab, probed).try_fields();
    if (earlier != nullptr && has_sample(*earlier)) Prober(lab, probed).try_switch(*earlier);
  }
  on_step("tool_choice required");
  Prober(lab, probed).try_required();
  Prober(lab, probed).try_plain_requests();
  probed.parser = ask_for_parser(lab);
  probed.identity = lab.identity();
  probed.environment = lab.environment();
  probed.thinking_switch = switch_text(probed.manner);
  return probed;
}

}  // namespace tooltrace::experiment
