-- Sends the body in the file that is given, with "@@@@@@@@@@@@" replaced by a number that no request has had before.
local before, after, number

function init(args)
  local file = assert(io.open(args[1], "rb"))
  local whole = wrk.format("POST", nil, {
    ["Content-Type"] = "application/json",
    ["Authorization"] = "Bearer " .. args[3],
    ["User-Agent"] = "wrk",
  }, file:read("*a"))
  local first, last = whole:find("@@@@@@@@@@@@", 1, true)
  before, after, number = whole:sub(1, first - 1), whole:sub(last + 1), tonumber(args[2])
end

function request()
  number = number + 1
  return before .. string.format("%012d", number) .. after
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  io.write(string.format("RESULT %d %d\n", summary.requests, failed))
end
