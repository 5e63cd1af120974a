// The shape of a body that hosted DeepSeek reads on its Responses path. Tools and items of other types are ignored.
#include "servers/hosted_image.hpp"
#include "servers/hosted_rules.hpp"

namespace tooltrace::servers::hosted {
namespace {

shape::Field execution_field() { return shape::nullable("execution", shape::one_of({"client", "server"})); }

shape::Shape responses_tools_shape() {
  using namespace shape;
  const Field name = required("name", text());
  const Field description = nullable("description", text());
  const Variant function = {"function", record({name, description, nullable("strict", flag())})};
  const Variant custom = {"custom", record({name})};
  const Shape location = record({nullable("city", text()), nullable("country", text()), nullable("region", text()),
                                 nullable("timezone", text())});
  const Shape search =
      record({nullable("search_context_size", one_of({"low", "medium", "high"})), nullable("user_location", location)});
  return list_of(tagged(
      "type",
      {function,
       custom,
       {"web_search", search},
       {"web_search_2025_08_26", search},
       {"namespace", record({name, description, required("tools", list_of(tagged("type", {function, custom})))})},
       {"tool_search", record({execution_field(), description})}},
      Others::ignored));
}

shape::Shape responses_item_shape() {
  using namespace shape;
  const Shape words = record({required("text", text())});
  const Variant image = {"input_image",
                         record({nullable("image_url", text()), image_detail_field(), nullable("file_id", text())})};
  const Variant file = {"input_file", anything()};
  const Shape content = text_or_list_of(tagged("type", {{"input_text", words}, {"output_text", words}, image, file}),
                                        "content should be a string or a list of content blocks");
  const Shape output = text_or_list_of(tagged("type", {{"input_text", words}, image, file}),
                                       "output should be a string or a list of output content parts");
  const Shape message =
      record({required("role", one_of({"user", "assistant", "system", "developer"})), required("content", content)});
  const Field id = required("call_id", text());
  const Field name = required("name", text());
  const Shape typed =
      tagged("type",
             {{"message", message},
              {"function_call", record({required("arguments", text()), id, name, nullable("namespace", text())})},
              {"function_call_output", record({nullable("call_id", text()), required("output", output)})},
              {"reasoning", record({nullable("content", list_of(words)), nullable("encrypted_content", text())})},
              {"custom_tool_call", record({id, name, required("input", text())})},
              {"custom_tool_call_output", record({id, nullable("output", output)})},
              {"tool_search_call", record({id, execution_field(), required("arguments", map_of(anything()))})},
              {"tool_search_output", record({id, execution_field(), required("tools", responses_tools_shape())})}},
             Others::ignored);
  return [typed, message](json::Value item) {
    if (item["type"].exists()) return typed(item);
    return item["role"].exists() ? message(item) : Mismatch{"invalid input item"};
  };
}

std::optional<shape::Mismatch> responses_choice_mismatch(json::Value choice) {
  using namespace shape;
  static const Shape kName = record({required("name", text())});
  static const Shape kNamed = tagged(
      "type",
      {{"function", kName}, {"web_search", anything()}, {"web_search_2025_08_26", anything()}, {"custom", kName}});
  if (choice.is("none") || choice.is("auto") || choice.is("required")) return std::nullopt;
  if (choice["type"].exists()) return kNamed(choice);
  return Mismatch{"expected one of `none`, `auto`, `required` or a tool choice object"};
}

}  // namespace

const shape::Shape& responses_shape() {
  using namespace shape;
  static const Shape kSummary = one_of({"auto", "concise", "detailed"});
  static const Shape kSchema = record({required("name", text()), required("schema", anything()),
                                       nullable("description", text()), nullable("strict", flag())});
  // It may be absent, but not null.
  static const Field kFormat = {
      "format", tagged("type", {{"text", anything()}, {"json_schema", kSchema}, {"json_object", anything()}})};
  static const Shape kBody = record({
      required("model", text()),
      nullable("input", text_or_list_of(responses_item_shape(), "input should be a string or a list of input items")),
      nullable("instructions", text()),
      nullable("max_output_tokens", unsigned_integer(32)),
      nullable("reasoning", record({nullable("effort", effort_shape()), nullable("summary", kSummary),
                                    nullable("generate_summary", kSummary)})),
      nullable("stream", flag()),
      nullable("temperature", number()),
      nullable("text", record({kFormat, nullable("verbosity", one_of({"low", "medium", "high"}))})),
      nullable("tool_choice", responses_choice_mismatch),
      nullable("tools", responses_tools_shape()),
      nullable("top_logprobs", unsigned_integer(8)),
      nullable("top_p", number()),
      nullable("user", text()),
  });
  return kBody;
}

}  // namespace tooltrace::servers::hosted
