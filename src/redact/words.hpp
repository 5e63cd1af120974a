// The words that redaction may let through. A word that is missing here is replaced, which is safe.
#pragma once

#include <string_view>

namespace tooltrace::redact {

/// Of the protocols, of servers and their errors, and of clients.
inline constexpr std::string_view kTechnicalWords = R"(
abort aborted absent accept access action adaptive add added additional additionalproperties affinity afterwards agent ai alias
alive alternate annotations anthropic anyof api app application apply arch architecture argument arguments arm array
artifact assistant attention audio authentication authorization auto available awq backend bad badrequesterror balance
base batch beta bf block blocks body boolean browser budget busy byok bytes cache cached call called calls cancelled
capacity char charset chat chatcmpl choice choices chunk chunked claude clear cli client close closed cloud code codex
coding column command compatible completed completion completions config connect connection constraints contain content
context continue control conversion core corresponding count cpp cpu create created credit ctx cuda curl currently
custom dangerous darwin data dead decode deepseek deepseekexception deepseekv def default defer defined definition
deflate defs delta denied description deserialize detail details developer device diff direct disable disabled display
docker document done ds dsh dsml dsv dtype duplicate dynamo eager edits effort empty enable enabled encoder encoding
encrypted end endpoint endpoints engine enginecore eos ephemeral error errors et event exceed exceeded exceeds
exception exec execution exist exists expected expecting expert expired extra fail failed fails failure false fc features fetch
field file filter files fingerprint flag flags finish flash fmt followed forbidden form format fp frequency function functions gateway
gen generation gguf gpt gptq gpu grammar gzip harness head header headers helper high hit host html http https hybrid id ids
image images immediately include incomplete incorrect index information initialization input inputs inputvalidationerror
instructions insufficient int integer internal invalid invalidtoolinputerror invoke item items jinja js json keep key
keyerror kv kwargs lang langchain launch language large latest len length level limit linux list litellm literal llama load
loading logprobs long lost low macos match matched matches max maximum maxitems maxlength mcp medium memory message
messages metadata method min minimal minimum minitems minlength miss missing mode model models module ms msg mxfp name
named names namespace native network node nosuchtoolerror null nvfp object offline ollama openai opencode openrouter
options origin originator os output overloaded package parallel param parameter parameters params parse parser parsing
partial passed patch path pattern payload penalty per permission permissions permitted pi ping plain port pos position
preceding preceeding predicted prefix presence prevents preview previous pro proceed process progress prompt properties
property provided provider proxy python quantization quota qwen range rate raw rc reached read reason reasoner
reasoning received recognized redacted reduce reference refusal refused registered rejected relay reminder repository request
requested requests required requires reset resolve resource resp responding response responses result results retry
return revision risk role roles root rs rule runtime runtimeerror safetensors sandbox scale schema scripted sdk search sec
seed seq sequence serve served server service session sglang sha signature simulated simulation size slot source specific
specified speculative srv stainless starting status stop store stream streaming strict string successive summary
support supported syntax system temperature template tensor text thinking thread tier time timed timeout timings title
token tokenizer tokens tool toolcall toolcalls tools tooltrace toolu top total traceback transfer tried true truncated
turn type typeerror ui unauthorized unavailable unexpected unique unknown unrecognized unsupported unterminated
upstream url usage user utf valid validation value valueerror variant verbose verbosity version vllm wait warnings web weight weights window windows worker workerproc xhigh
)";

/// These pass only beside a technical word.
inline constexpr std::string_view kCommonWords = R"(
a after again all allowed along already also an and any are as at back be because been before being but by can cannot
could did do does doesn don each either every following for found from given got had has have however if in instead
into is isn it its least left line many may more most must new next no none not now number of on one only or other out
over part please right same second set should some start started such than that the their then there these this those
to too try two under up use used using want was were when which while will with within without would yet you your
)";

/// The rest of the sentences that tooltrace itself writes into a run.
inline constexpr std::string_view kOwnWords = R"(
below accepted across adjusted against allow alpha altered alters although announces another answer answered answers arrive
ascii asked asks attribute bars baseline became behind beside between bias blames both boundary break breaks broken
build byte caf calling came carried case cause cell cells change changed check checked chooses closer closes closing
com complete conclusions confirm consecutive conversation corrected counted counts creation credentials csv cut damaged
debug declare declared declares decoded deltas demands derender detectable detokenize differ difference differs digest
digits dir dispatched doing double doubled dropped drops earlier effects else emits ended ends even events evidence
exact exactly example exchange exists exits factor factors failing fails fence fields files filtered finding first fix
fixed flag flags flaky folder follows forward fragment freeze frozen gave generate generated get gets give gives go
goes healthy held here higher hints history holds how ignored ignores implicated included info inside interval invented
itself jsonl junit kept known lack lacks last later launch layer let letters library like limited lists llamacpp logit
longer looks loop loops loses made make makes malformed markdown markup me meant measure measures mended misplaced
missed misspelt needs neither never noise non nor normal note nothing np odd off offers often omitted once opening
order original outcome outside own padded pair parsed pass passes passing place placeholders post private probe
processing prompts props prose protocol quoted quotes raise ran reads ready real recognised record recorded recovered
capture member old records router
recur recurs regression reissued remove removed renamed render rendered repeat repeatable repeated repeats replaced
replay replayed replaying replays reply repro reproduce returned rewritten rise route run sample samples saved say says
scripts self send sending sent sentence separate serialiser serialization servers serves shape show shown shows shrink
significant silent single skip slots small so something sound space special spelt stalled stalls standard stands starts
state stayed stays still stops straight stray streamed switch switched table tag tags taken takes teach tell test
tested them they think tokenize told took trace trial trials trimmed turns twice txt typed unclosed undeclared
unfinished unfit unread unreadable until upgrade warning way went what where whether white whole whose word words work
works wrapped wrapper write written wrote za
)";

}  // namespace tooltrace::redact
