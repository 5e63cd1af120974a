#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "capture/method.hpp"
#include "json/splice.hpp"
#include "protocol/answer_stage.hpp"
#include "protocol/sse.hpp"

namespace tooltrace::capture {

/// The inside of a JSON array of token ids. Empty for any other value.
std::string_view ids_in(json::Value list);

/// What an answer tells of the generation.
struct Crop {
  /// Token ids, as the inside of a JSON array.
  std::string output_ids;
  std::string prompt_ids;
  Captured captured;
};

/// Gathers that from an answer, and takes out of it what the added members brought in.
class Harvest final : public protocol::AnswerStage {
 public:
  Harvest(Protocol protocol, std::vector<std::string_view> added_keys, bool streamed)
      : protocol_(protocol), added_keys_(std::move(added_keys)), streamed_(streamed) {}

  void advance(std::string_view input_so_far, Moment now) override;
  void finish(std::string_view input) override;

  Crop& crop() { return crop_; }

 private:
  std::string_view without_prompt_ids(std::string_view text);
  void read_events(std::string_view input, bool is_final);
  /// Gives false if nothing is left that the client asked for.
  bool reap(json::Value body, json::Splice& splice);
  bool reap_chat(json::Value body, json::Splice& splice);
  void reap_response(json::Value response, json::Splice& splice);
  /// Gives true if it took all of `sglext` out.
  bool reap_extension(json::Value body, json::Splice& splice);
  void read_logprobs(json::Value entries);
  [[nodiscard]] bool was_added(std::string_view key) const;

  Protocol protocol_;
  std::vector<std::string_view> added_keys_;
  bool streamed_;
  protocol::SseSplitter splitter_;
  json::Document document_;
  std::string shortened_;
  Crop crop_;
};

}  // namespace tooltrace::capture
