-- For wrk: posts the request in its last argument, with the key in the one before it, and counts the replies that do not echo "hello".

local threads = {}
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  wrk.method = "POST"
  wrk.body = arguments[#arguments]
  if arguments[#arguments - 1] ~= "" then
    wrk.headers["Authorization"] = "Bearer " .. arguments[#arguments - 1]
  end
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Accept"] = "application/json, text/event-stream"
  wrk.headers["MCP-Protocol-Version"] = "2026-07-28"
  wrk.headers["Mcp-Method"] = "tools/call"
  wrk.headers["Mcp-Name"] = "echo"
end

function response(status, _, body)
  if status ~= 200 or not body:find('"text":"hello"', 1, true) then
    wrong = wrong + 1
  end
end

function done()
  local total = 0
  for _, thread in ipairs(threads) do
    total = total + thread:get("wrong")
  end
  print("wrong replies: " .. total)
end
