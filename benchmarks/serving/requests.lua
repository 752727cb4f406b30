-- Arguments: a file of request bodies, one a line, and a token that no other run uses.
-- Each body's SERIAL becomes the token and a counter, so that no two requests are alike.
-- Each request also has ids of its own, as it would behind a proxy or in a traced system.
local SAMPLE_EVERY = 97
local SAMPLES = 100
local bodies, token, sent = {}, nil, 0
local headers = { ["Content-Type"] = "application/json" }
local only_thread

answered, refused, samples = 0, 0, {}

function setup(thread)
  only_thread = thread
end

function init(arguments)
  for line in io.lines(arguments[1]) do
    bodies[#bodies + 1] = { line:match("^(.*)SERIAL(.*)$") }
  end
  token = arguments[2]
end

function request()
  sent = sent + 1
  local body = bodies[sent % #bodies + 1]
  headers["X-Request-ID"] = string.format("%s-%027x", token, sent)
  headers["traceparent"] = string.format("00-%s%024x-%016x-01", token, sent, sent)
  return wrk.format("POST", nil, headers, body[1] .. token .. sent .. body[2])
end

function response(status, _, body)
  if status < 200 or status > 299 then
    refused = refused + 1
    return
  end
  if answered % SAMPLE_EVERY == 0 then
    samples[answered / SAMPLE_EVERY % SAMPLES + 1] = body
  end
  answered = answered + 1
end

function done(summary, latency)
  local errors = summary.errors
  local broken = errors.connect + errors.read + errors.write + errors.timeout
  io.write(string.format(
    "RESULT %d %d %d %d %d\n", only_thread:get("answered"), only_thread:get("refused") + broken,
    summary.duration, latency:percentile(50), latency:percentile(99)
  ))
  for _, body in ipairs(only_thread:get("samples")) do
    io.write("SAMPLE ", (body:gsub("\n", " ")), "\n")
  end
end
